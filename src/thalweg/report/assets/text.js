// Numbers as text, and text as elements. Nothing here or elsewhere parses a string as HTML.

const byId = id => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const fixed = (value, decimals) =>
  value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const decimalsFor = step => clamp(Math.ceil(-Math.log10(step || 0.01) - 1e-9), 0, 10);

function element(tag, text = "", style = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  Object.assign(made.style, style);
  return made;
}

/** The largest of 1, 2, 5, 10... that is no more than `most`. */
function roundStep(most) {
  const decade = 10 ** Math.floor(Math.log10(most));
  return decade * ([5, 2].find(step => step * decade <= most) ?? 1);
}

/** At most about `count` round values between two ends, each with its label. */
function ticks(low, high, count) {
  const step = roundStep((2.2 * (high - low)) / count), found = [];
  for (let n = Math.ceil(low / step - 1e-9); n * step <= high + 1e-9 * step && found.length < 30; n++) {
    found.push([n * step, fixed(n * step + 0, decimalsFor(step))]);
  }
  return found;
}

/** Names and values beside the pointer, kept inside an element at the top left of the tip's parent. */
function showTip(tip, rows, x, y, within = tip.parentNode) {
  tip.replaceChildren(...rows.flatMap(([name, value]) => [element("span", name), element("b", value)]));
  tip.hidden = false;
  const { clientWidth, clientHeight } = within;
  tip.style.left = `${Math.max(0, x + tip.offsetWidth + 16 > clientWidth ? x - tip.offsetWidth - 16 : x + 16)}px`;
  tip.style.top = `${Math.max(0, Math.min(y + 16, clientHeight - tip.offsetHeight))}px`;
}

/** The numbers in "412300, 1802650", or in "412,300; 1,802,650" as the page writes them. NaN for any other word. */
function numbersIn(text) {
  const bare = text.replace(/[()]/g, "").trim(), spaced = bare.split(/\s*;\s*|,?\s+/);
  const isNumber = word => /^[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d*)?$/.test(word);
  return (spaced.length > 1 ? spaced : bare.split(",")).map(word => (isNumber(word) ? Number(word.replaceAll(",", "")) : NaN));
}
