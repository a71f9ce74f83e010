// Runs before the page is drawn, so that a chosen theme never flashes the other one.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
document.cookie = `plumewatch_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}; path=/; max-age=31536000; samesite=lax`;
