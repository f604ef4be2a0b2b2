// Describes elements, and brings the page in line with a description.
//
// A string only ever becomes a text node or an attribute's value, never markup. Elements are
// changed in place, so focus, selection and scrolling outlive an update.

/**
 * `on…` is a handler, `--…` a CSS variable, and a changed `key` replaces the element.
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Props
 * @typedef {{tag: string, props: Props, children: Child[]}} Tag
 * @typedef {Tag | string | number | boolean | null | undefined} Child
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Tag>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag's name and its classes, such as `p.note.faint`.
 * @param {Props} props
 * @param {...(Child | Child[])} children
 * @returns {Tag}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: children.flat() };
}

/** @param {Element} parent @param {Child[]} children */
export function render(parent, children) {
  children.forEach((child, position) => {
    const old = parent.childNodes[position];
    const node = child && typeof child === "object" ? element(parent, old, child) : text(old, child);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * What is left out keeps its place as an empty text, so that its siblings stay where they are.
 * @param {Node | undefined} old @param {Child} value
 */
function text(old, value) {
  const data = typeof value === "string" || typeof value === "number" ? String(value) : "";
  if (!(old instanceof Text)) return new Text(data);
  if (old.data !== data) old.data = data;
  return old;
}

/** @param {Element} parent @param {Node | undefined} old @param {Tag} wanted */
function element(parent, old, wanted) {
  const was = old && drawn.get(old);
  const kept = was?.tag === wanted.tag && was.props.key === wanted.props.key;
  const namespace = wanted.tag === "svg" ? SVG : parent.namespaceURI;
  const node = /** @type {HTMLElement} */ (kept ? old : document.createElementNS(namespace, wanted.tag));
  const before = kept ? was.props : {};
  for (const name in { ...before, ...wanted.props }) {
    if (name !== "key" && before[name] !== wanted.props[name]) set(node, name, wanted.props[name]);
  }
  drawn.set(node, wanted);
  render(node, wanted.children);
  return node;
}

/** @param {HTMLElement} node @param {string} name @param {Props[string]} value */
function set(node, name, value) {
  if (name.startsWith("on")) Object.assign(node, { [name]: value });
  else if (name.startsWith("--")) node.style.setProperty(name, String(value ?? ""));
  else if (value === null || value === undefined) node.removeAttribute(name);
  else node.setAttribute(name, String(value));
}
