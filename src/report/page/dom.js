// Making elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node|string|number|null|undefined|false} Child */
/** @typedef {Record<string, string|number|null|undefined|false>} Attributes */

// Controls, overrides of direction, and the characters that stand for bytes which are not UTF-8.
const UNSEEN = /[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\uef80-\uefff]/g;

/** @param {string} text */
function visible(text) {
    return text.replace(UNSEEN, character => {
        const code = character.charCodeAt(0);
        const isByte = code < 0x80 || code >= 0xef80;
        return isByte ? '\\x' + (code & 0xff).toString(16).padStart(2, '0') :
                        '\\u' + code.toString(16).padStart(4, '0');
    });
}

/**
 * Replaces what an element holds.
 * @template {Element} E
 * @param {E} parent
 * @param {(Child|Child[])[]} children
 */
function fill(parent, ...children) {
    parent.replaceChildren();
    for (const child of children.flat()) {
        if (child instanceof Node)
            parent.append(child);
        else if (child || child === 0)
            parent.append(visible(String(child)));
    }
    return parent;
}

/**
 * @param {Element} target
 * @param {Attributes} attributes
 */
function setAttributes(target, attributes) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value || value === 0)
            target.setAttribute(name, visible(String(value)));
        else
            target.removeAttribute(name);
    }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes|string} attributes or just the class
 * @param {(Child|Child[])[]} children
 */
function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    setAttributes(made, typeof attributes === 'string' ? {class: attributes} : attributes);
    return fill(made, ...children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child|Child[])[]} children
 */
function shape(tag, attributes, ...children) {
    const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
    setAttributes(made, attributes);
    return fill(made, ...children);
}

/**
 * The page's policy forbids a style attribute, but not this.
 * @template {HTMLElement} E
 * @param {E} target
 * @param {Record<string, string|number>} properties
 */
function styled(target, properties) {
    for (const [name, value] of Object.entries(properties))
        target.style.setProperty(name, String(value));
    return target;
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {Attributes} attributes
 */
function button(text, act, attributes = {}) {
    const made = element('button', {type: 'button', ...attributes}, text);
    made.addEventListener('click', act);
    return made;
}

/** @param {string} text */
function code(text) {
    return element('code', '', text);
}

/** @param {Child[]} children */
function note(...children) {
    return element('p', 'note', children);
}

/** @param {Child[]} children */
function heading(...children) {
    return element('h3', '', children);
}

/** @param {Child[][]} parts side by side where there is room */
function columns(...parts) {
    return element('div', 'columns', parts.map(part => element('div', '', part)));
}

/**
 * Shows one of several items, with a menu of them if there is a choice.
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => string} nameOf
 * @param {(item: Item) => Child[]} draw
 */
function chooser(label, items, nameOf, draw) {
    const shown = element('div', '', draw(items[0]));
    const menu = element('select', '', items.map(item => element('option', '', nameOf(item))));
    menu.addEventListener('change', () => {
        fill(shown, draw(items[menu.selectedIndex]));
        applySearch();
    });
    return element('div', '', items.length > 1 && element('label', 'chooser', label, menu), shown);
}

/**
 * Calls the action for the key, unless it is part of one of the browser's shortcuts.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
function handleKey(event, actions) {
    if (event.key in actions && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        event.stopPropagation();
        actions[event.key]();
    }
}
