// One query for the whole page. A thing matches if it holds every word, in any case.

/** @type {string[]} */
let searchWords = [];

/** @type {WeakMap<Element, () => number>} */
const searchers = new WeakMap();

/**
 * @param {Element} part
 * @param {() => number} search shows what matches in it, and says how much that is
 */
function makeSearchable(part, search) {
    part.classList.add('searchable');
    searchers.set(part, search);
}

/** @param {string} text */
function searchForm(text) {
    return visible(text).toLowerCase();
}

/** @param {string} text as searchForm() gives it */
function matchesSearch(text) {
    return searchWords.every(word => text.includes(word));
}

function applySearch() {
    for (const section of document.querySelectorAll('section')) {
        const total = document.querySelector(`nav a[href="#${section.id}"] output`);
        let matches = 0;

        for (const part of section.querySelectorAll('.searchable'))
            matches += searchers.get(part)?.() ?? 0;
        if (total)
            fill(total, searchWords.length > 0 && matches > 0 && grouped(matches));
    }
}

/** @param {string} query */
function searchFor(query) {
    searchWords = query.toLowerCase().split(/\s+/).filter(Boolean);
    applySearch();
}
