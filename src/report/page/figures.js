// Numbers as text, and as small bars.

const GROUPED = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const BRIEF = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});
const SERIES_COUNT = 6;

/** @param {number} count */
function grouped(count) {
    return GROUPED.format(count);
}

/** @param {number} count */
function brief(count) {
    return BRIEF.format(count).replace('B', 'G');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
    return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} value */
function significant(value, digits = 3) {
    return Math.abs(value) >= 1000 ? grouped(value) : String(Number(value.toPrecision(digits)));
}

/**
 * Never rounds to all or nothing what is neither.
 * @param {number|null} share
 */
function percent(share) {
    if (share === null)
        return '–';
    if (share === 0 || share === 1)
        return `${100 * share}%`;
    return share < 0.0005            ? '<0.1%' :
        share >= 0.9995 && share < 1 ? '>99.9%' :
                                       `${(100 * share).toFixed(1)}%`;
}

/** @param {number} factor */
function times(factor, digits = 3) {
    return `${factor.toFixed(digits)}×`;
}

/**
 * @param {Interval} interval
 * @param {(value: number) => string} format
 */
function range(interval, format = value => value.toFixed(3)) {
    return `${format(interval[0])} to ${format(interval[1])}`;
}

/** @param {number} seconds since 1970 */
function moment(seconds) {
    return new Date(1000 * seconds).toLocaleString('sv', {dateStyle: 'short', timeStyle: 'short'});
}

/** @param {string} path */
function shortPath(path) {
    return path.startsWith(dossier.folder + '/') ? path.slice(dossier.folder.length + 1) : path;
}

/** @param {string} path */
function fileName(path) {
    return path.slice(path.lastIndexOf('/') + 1);
}

/** @param {Place} place */
function placeText({file, line}) {
    return file ? shortPath(file) + (line ? `:${line}` : '') : '';
}

/** @param {number} index The last colour serves for all that follow. */
function seriesClass(index) {
    return `series-${Math.min(index, SERIES_COUNT - 1)}`;
}

/** @param {number[]} shares */
function bar(shares, size = '') {
    const parts = shares.slice(0, SERIES_COUNT - 1);
    parts.push(shares.slice(SERIES_COUNT - 1).reduce((sum, share) => sum + share, 0));
    const pieces = parts.map(
        (share, i) =>
            share > 0 && styled(element('i', seriesClass(i)), {width: `${100 * share}%`}));
    return element('span', {class: `bar ${size}`, 'aria-hidden': 'true'}, pieces);
}

/** @param {number|null} share */
function shareBar(share) {
    return [element('span', 'share', percent(share)), bar([share ?? 0])];
}

/** @param {[name: string, series: number][]} entries */
function legend(entries) {
    const items = entries.map(
        ([name, series]) => element('span', '', element('i', seriesClass(series)), name));
    return element('div', 'legend', items);
}

/** @param {([value: string, meaning: string]|null|undefined|false)[]} entries */
function keyFigures(...entries) {
    const items = entries.map(
        entry =>
            entry && element('div', '', element('b', '', entry[0]), element('span', '', entry[1])));
    return element('div', 'figures', items);
}
