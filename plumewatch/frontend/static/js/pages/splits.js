// Each site whose split was changed is sent under the split's name. The server leaves the others where they are.

const form = document.querySelector("#cut");

form.addEventListener("formdata", ({ formData }) => {
  for (const { value, dataset } of form.querySelectorAll("select")) {
    if (value !== dataset.split) formData.append(value, dataset.site);
  }
});
