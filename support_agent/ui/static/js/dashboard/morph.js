// Brings the page in line with a fresh copy, touching only what differs, so focus, scrolling and typing carry on.

/** `isHeld` names the elements that must stay exactly as they are, even if the fresh copy has dropped them. */
export function morph(node, fresh, isHeld) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!isHeld(node) && !node.isEqualNode(fresh)) {
    copyAttributes(node, fresh);
    morphChildren(node, fresh, isHeld);
  }
}

function copyAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === element.getAttribute(name)) continue; // what is unfolded is the reader's choice
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

function morphChildren(parent, fresh, isHeld) {
  const unmatched = Map.groupBy(parent.childNodes, identity);
  const pairs = [...fresh.childNodes].map((child) => [unmatched.get(identity(child))?.shift(), child]);
  const staying = new Set();
  for (const node of [...unmatched.values()].flat()) {
    if (node.nodeType === Node.ELEMENT_NODE && [node, ...node.querySelectorAll("form")].some(isHeld)) staying.add(node);
    else node.remove();
  }
  let place = parent.firstChild;
  for (const [node, child] of pairs) {
    while (staying.has(place)) place = place.nextSibling;
    if (!node || node.nodeType !== Node.ELEMENT_NODE) {
      // Moving an element would take its focus away, so it is always the text around it that moves.
      if (node && node === place) place = place.nextSibling;
      else parent.insertBefore(node ?? child, place);
    } else {
      while (place && place !== node && (place.nodeType !== Node.ELEMENT_NODE || staying.has(place))) place = place.nextSibling;
      if (node === place) place = place.nextSibling;
      else parent.insertBefore(node, place);
    }
    if (node) morph(node, child, isHeld);
  }
}

const identity = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
