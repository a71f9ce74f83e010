// The content security policy allows no `style` attribute, so bars and markers carry their figures as data.

const PROPERTIES = { width: "width", height: "height", left: "--x", top: "--y" };

export function showSizes() {
  for (const [name, property] of Object.entries(PROPERTIES)) {
    for (const element of document.querySelectorAll(`[data-${name}-percent]`)) {
      element.style.setProperty(property, `${Number(element.dataset[`${name}Percent`])}%`);
    }
  }
}
