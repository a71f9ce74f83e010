// While the choice of splits is open, each site is sent under its split's name.

const choice = document.querySelector("#splits");

choice.closest("form").addEventListener("formdata", ({ formData }) => {
  if (choice.open) for (const { value, dataset } of choice.querySelectorAll("select")) formData.append(value, dataset.site);
});
