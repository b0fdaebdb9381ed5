// Sizes the tiles so that the whole potline fits the screen, as nobody scrolls a wall display.
"use strict";

(() => {
  const HEIGHTS = { roomy: [4.5, 1.95], dense: [2, 1.05] }; // in rem, from the largest to the smallest that can be read
  const STEPS = 8;
  const root = document.documentElement;
  const hasMouse = matchMedia("(min-width: 901px) and (pointer: fine), (min-width: 901px) and (pointer: none)");

  // Sections that need several rows get rows of one length.
  function resize(rooms, height) {
    const lists = [...rooms.querySelectorAll("ul")];
    const longest = Math.max(...lists.map((list) => list.children.length));
    const style = getComputedStyle(rooms);
    const width = height * parseFloat(getComputedStyle(root).fontSize) * style.getPropertyValue("--aspect");
    const room = Math.max(Math.floor(lists[0].clientWidth / width), 1);
    root.style.setProperty("--fitted-height", `${height}rem`);
    root.style.setProperty("--fitted-columns", longest < room / 2.2 ? room : Math.ceil(longest / Math.ceil(longest / room)));
  }

  function fit() {
    const rooms = document.querySelector(".rooms");
    ["--fitted-height", "--fitted-columns"].forEach((name) => root.style.removeProperty(name));
    if (!rooms || !hasMouse.matches) return;
    const [largest, smallest] = HEIGHTS[rooms.matches(".dense") ? "dense" : "roomy"];
    const fits = () => rooms.parentElement.getBoundingClientRect().bottom + scrollY <= innerHeight - 10;
    let [low, high] = [smallest, largest];
    for (let step = 0; step < STEPS; step++) {
      const height = (low + high) / 2;
      resize(rooms, height);
      [low, high] = fits() ? [height, high] : [low, height];
    }
    resize(rooms, low);
  }

  addEventListener("resize", fit);
  document.addEventListener("htmx:afterSwap", fit);
  document.fonts.ready.then(fit);
  fit();
})();
