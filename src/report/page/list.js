// A table that is searched, sorted and paged. Only one page of it is ever in the document.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string|number|null|undefined} value to sort, search and save
 * @property {(row: Row) => Child|Child[]} [cell] to show in its place
 * @property {string} [kind] classes: number, name, prose, and minor for what a narrow page omits
 * @property {number} [width] in percent
 */

/**
 * @template Row
 * @typedef {object} ListOptions
 * @property {number} [pageSize]
 * @property {(row: Row) => string} [keywords] more text to search
 * @property {(row: Row) => void} [choose] shows a row's details
 * @property {Row|null} [first] the row to choose at once, if not the first; null for none
 * @property {boolean} [whole] it stays so in a search, being the details of another's row
 * @property {boolean} [fixed] likewise, and too short to be sorted or paged
 */

/** @template Row */
class List {
    /**
     * @param {string} name
     * @param {Row[]} rows
     * @param {Column<Row>[]} columns
     * @param {ListOptions<Row>} options
     */
    constructor(name, rows, columns, options) {
        this.rows = this.matching = rows;
        // A column that no row has anything for, such as places without a map, only takes room.
        this.columns = columns.filter(
            column => column.cell || rows.some(row => (column.value(row) ?? '') !== ''));
        this.options = options;
        this.pageSize = options.pageSize ?? 10;
        this.position = 0;
        this.query = '';
        /** @type {Map<Row, string>} */
        this.texts = new Map();
        this.chosen =
            options.choose && options.first !== null ? options.first ?? rows[0] : undefined;

        this.heads = this.columns.map((column, i) => this.drawHead(column, i));
        this.body = element('tbody', options.choose ? 'choosable' : '');
        this.body.addEventListener('keydown', event => this.press(event));
        this.status = element('span', {role: 'status'});
        this.back = button('‹', () => this.turn(-1), {'aria-label': 'Previous page'});
        this.on = button('›', () => this.turn(1), {'aria-label': 'Next page'});
        const save = button('CSV', () => this.save(name), {title: 'Save the rows that match'});
        const table = element(
            'table', {'aria-label': name}, element('thead', '', element('tr', '', this.heads)),
            this.body);
        this.root = element(
            'div', 'list', element('div', 'scroller', table),
            !options.fixed && element('div', 'pager', this.status, this.back, this.on, save));
        if (!options.fixed && !options.whole)
            makeSearchable(this.root, () => this.search());
        this.draw();
        if (this.chosen)
            options.choose?.(this.chosen);
    }

    /**
     * @param {Column<Row>} column
     * @param {number} index
     */
    drawHead(column, index) {
        const title =
            this.options.fixed ? column.title : button(column.title, () => this.sort(index));
        const head = element('th', {scope: 'col', class: column.kind}, title);
        return styled(head, {width: `${column.width ?? 1}%`});
    }

    /**
     * @param {Row} row
     * @param {number} index
     */
    drawRow(row, index) {
        const cells = this.columns.map(({value, cell, kind}) => {
            const title = kind?.includes('name') && value(row);
            return element('td', {class: kind, title}, cell ? cell(row) : value(row));
        });
        const line = element(
            'tr', {
                tabindex: index === this.position ? 0 : -1,
                'aria-current': row === this.chosen && 'true'
            },
            cells);
        // A drag selects text, which drawing the rows again would undo.
        line.addEventListener('click', () => getSelection()?.isCollapsed && this.choose(index));
        return line;
    }

    draw() {
        const count = this.matching.length;
        const start = this.position - this.position % this.pageSize;
        const end = Math.min(count, start + this.pageSize);
        const among =
            count < this.rows.length ? ` that match, of ${grouped(this.rows.length)}` : '';

        fill(
            this.body,
            this.matching.slice(start, end).map((row, i) => this.drawRow(row, start + i)));
        fill(
            this.status,
            count ? `${grouped(start + 1)}–${grouped(end)} of ${grouped(count)}${among}` :
                    `None${among}`);
        this.back.hidden = this.on.hidden = count <= this.pageSize;
        this.back.disabled = start === 0;
        this.on.disabled = end === count;
    }

    /** @param {number} position */
    moveTo(position, focus = true) {
        this.position = Math.max(0, Math.min(this.matching.length - 1, position));
        this.draw();
        if (focus)
            this.body.rows[this.position % this.pageSize]?.focus();
    }

    /** @param {number} pages */
    turn(pages) {
        this.moveTo(this.position + pages * this.pageSize, false);
    }

    /** @param {number} position */
    choose(position) {
        const row = this.matching[position];

        this.chosen = this.options.choose && row;
        this.moveTo(position);
        this.options.choose?.(row);
    }

    /** @param {Row} row Marks it as chosen, and turns to it if it matches the search. */
    reveal(row) {
        this.chosen = row;
        this.moveTo(this.matching.indexOf(row), false);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        handleKey(event, {
            ArrowDown: () => this.moveTo(this.position + 1),
            ArrowUp: () => this.moveTo(this.position - 1),
            ArrowRight: () => this.moveTo(this.position + this.pageSize),
            ArrowLeft: () => this.moveTo(this.position - this.pageSize),
            Home: () => this.moveTo(0),
            End: () => this.moveTo(Infinity),
            Enter: () => this.choose(this.position),
        });
    }

    /** @param {Row} row */
    textOf(row) {
        let text = this.texts.get(row);

        if (text === undefined) {
            const values = this.columns.map(column => column.value(row))
                               .filter(value => typeof value === 'string');
            text = searchForm(`${values.join(' ')} ${this.options.keywords?.(row) ?? ''}`);
            this.texts.set(row, text);
        }
        return text;
    }

    filter() {
        this.matching =
            this.query ? this.rows.filter(row => matchesSearch(this.textOf(row))) : this.rows;
        this.moveTo(0, false);
    }

    search() {
        if (this.query !== searchWords.join(' ')) {
            this.query = searchWords.join(' ');
            this.filter();
        }
        return this.matching.length;
    }

    /** @param {number} index Numbers go down at first, and text goes up. */
    sort(index) {
        const keyed = this.rows.map(row => ({row, key: this.columns[index].value(row) ?? ''}));
        const before = this.heads[index].getAttribute('aria-sort');
        const down =
            before ? before === 'ascending' : keyed.some(({key}) => typeof key === 'number');

        keyed.sort((a, b) => (down ? -1 : 1) * (Number(a.key > b.key) - Number(a.key < b.key)));
        this.rows = keyed.map(({row}) => row);
        this.heads.forEach(
            (head, i) => setAttributes(
                head, {'aria-sort': i === index && (down ? 'descending' : 'ascending')}));
        this.filter();
    }

    /** @param {string} name */
    save(name) {
        const cells = this.matching.map(row => this.columns.map(column => column.value(row)));
        saveCsv(name, [this.columns.map(column => column.title), ...cells]);
    }
}

/**
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {ListOptions<Row>} options
 */
function list(name, rows, columns, options = {}) {
    return new List(name, rows, columns, options).root;
}

/** @type {Column<{share: number}>} */
const SHARE_COLUMN = {
    title: 'Share',
    value: row => row.share,
    cell: row => shareBar(row.share)
};

/** @type {Column<Place>} */
const PLACE_COLUMN = {
    title: 'Where',
    kind: 'name muted minor',
    width: 30,
    value: row => placeText(row)
};

/** @type {Column<{function: string}>} */
const FUNCTION_COLUMN = {
    title: 'Function',
    kind: 'name',
    width: 50,
    value: row => row.function
};
