// Django labels its search box with a picture alone.
const searchbar = document.getElementById("searchbar");
if (searchbar) searchbar.ariaLabel = searchbar.labels[0].querySelector("img").alt;
