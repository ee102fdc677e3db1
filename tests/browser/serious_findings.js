// Returns the flaws of the open page, most of them axe's, and the text styles whose contrast has passed so far.
// Axe.run would send axe to the browser for each scan, and also run the rules whose findings we ignore.
async ({only, readableStyles}) => {
  if (!window.axe) loadAxe();
  const serious = axe._audit.rules
    .filter(({enabled, tags}) => enabled && !tags.some((tag) => axe._audit.tagExclude.includes(tag)))
    .filter(({impact}) => impact !== "minor" && impact !== "moderate")
    .map(({id}) => id);

  // Contrast is most of axe's work. So text is measured only if none of the same colour and size,
  // on the same backgrounds, has passed before, on this page or another.
  const readable = new Set(readableStyles);
  const backgrounds = new Map([[null, ""]]);
  const backgroundOf = (element) => {
    if (!backgrounds.has(element)) {
      const {backgroundColor, backgroundImage, opacity, position} = getComputedStyle(element);
      const own = [backgroundColor, backgroundImage, opacity, position].join();
      const layer = own === "rgba(0, 0, 0, 0),none,1,static" ? "" : `${own};`;
      backgrounds.set(element, backgroundOf(element.parentElement) + layer);
    }
    return backgrounds.get(element);
  };
  const styleOf = (element) => {
    const {color, fontSize, fontWeight, textShadow} = getComputedStyle(element);
    return [color, fontSize, fontWeight, textShadow, backgroundOf(element)].join();
  };
  const rule = axe._audit.rules.find(({id}) => id === "color-contrast");
  const check = axe._audit.checks["color-contrast"];
  const {matches} = rule;
  const {evaluate} = check;
  rule.matches = (element, ...rest) => !readable.has(styleOf(element)) && matches(element, ...rest);
  check.evaluate = function (element, ...rest) {
    if (readable.has(styleOf(element))) return true;
    const passed = evaluate.call(this, element, ...rest);
    // Hidden text passes without being measured.
    if (passed && axe.commons.dom.isVisibleOnScreen(element)) readable.add(styleOf(element));
    return passed;
  };

  // An underlined link in plain text passes whatever its colour, so that need not be measured.
  const linkRule = axe._audit.rules.find(({id}) => id === "link-in-text-block");
  const isLinkInText = linkRule.matches;
  const lineOf = (element) => getComputedStyle(element).textDecorationLine;
  const standsOut = (link) => lineOf(link) === "underline" && lineOf(link.parentElement) === "none";
  linkRule.matches = (link, ...rest) => !standsOut(link) && isLinkInText(link, ...rest);

  const {violations} = await axe.run({runOnly: only ?? serious, resultTypes: ["violations"]});
  rule.matches = matches;
  linkRule.matches = isLinkInText;
  check.evaluate = evaluate;
  const flaws = violations.flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html}`));
  if (document.documentElement.scrollWidth > innerWidth) flaws.push("it scrolls sideways");
  if (document.querySelector("[data-planted]")) flaws.push("markup became an element");
  return [flaws, [...readable]];
}
