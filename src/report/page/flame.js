// The stacks that count, merged by function: callers below, and as wide as they were often seen.

/**
 * @typedef {object} Flame
 * @property {string} name
 * @property {boolean} runtime
 * @property {number} count
 * @property {Flame|null} caller
 * @property {Map<string, Flame>} callees
 * @property {Set<Frame>} frames
 */

const FLAME = {
    rowHeight: 21,
    mostRows: 40,
    leastShare: 0.002
};

/**
 * @param {string} name
 * @param {Flame|null} caller
 * @returns {Flame}
 */
function newFlame(name, caller, runtime = true) {
    return {name, runtime, count: 0, caller, callees: new Map(), frames: new Set()};
}

/** @param {Pause} pause */
function mergeStacks({whole}) {
    const sightings = whole.samples.flatMap(sample => sample.threads.filter(seen => seen.counted));
    const byThread = new Set(sightings.map(seen => seen.name)).size > 1;
    const root = newFlame('all', null);

    for (const seen of sightings) {
        let at = root;
        /** @param {string} name */
        const enter = (name, runtime = true) => {
            const callee = at.callees.get(name) ?? newFlame(name, at, runtime);
            at.callees.set(name, callee);
            callee.count++;
            at = callee;
        };

        root.count++;
        if (byThread)
            enter(`thread ${seen.name}`);
        if (seen.cut)
            enter('[cut short]');
        for (const frame of framesOf(whole, seen).reverse()) {
            if (frame.start_up)
                continue;
            // A function that calls itself is one box, or it would bury what it calls.
            if (at.name !== frame.function || !at.frames.size)
                enter(frame.function, frame.runtime);
            at.frames.add(frame);
        }
        if (seen.system_call)
            enter(`[${seen.system_call}]`);
    }
    return root;
}

/** @param {string} name */
function hueOf(name) {
    return 8 +
        [...name].reduce((hash, letter) => (31 * hash + letter.charCodeAt(0)) % 1009, 0) % 40;
}

class FlameGraph {
    /** @param {Pause} pause */
    constructor(pause) {
        this.all = this.base = mergeStacks(pause);
        /** @type {Finding|null} */
        this.finding = null;
        /** @type {Map<Flame, HTMLButtonElement>} */
        this.boxes = new Map();
        /** @type {Flame[][]} */
        this.rows = [];
        this.graph = element('div', {class: 'flame', role: 'group', 'aria-label': 'Flame graph'});
        this.status = element('span', 'clipped');
        this.reset = button('Zoom out', () => this.zoom(this.all));
        this.root =
            element('div', '', this.graph, element('div', 'pager', this.status, this.reset));
        makeSearchable(this.root, () => this.paint());
        this.draw();
    }

    /** @param {Flame} flame */
    describe(flame) {
        return `${percent(flame.count / (this.all.count || 1))}, ${
            counted(flame.count, 'stack')}: ${flame.name}`;
    }

    /**
     * @param {Flame} flame
     * @param {number} left as a share of the width
     * @param {number} row
     */
    place(flame, left, row) {
        const share = flame.count / (this.base.count || 1);
        if (share < FLAME.leastShare || row === FLAME.mostRows)
            return;

        const zoom = () => this.zoom(flame === this.base ? flame.caller ?? flame : flame);
        const box = button(flame.name, zoom, {
            tabindex: row ? -1 : 0,
            title: this.describe(flame),
            class: flame.runtime && 'runtime'
        });
        styled(box, {
            left: `${100 * left}%`,
            width: `${100 * share}%`,
            bottom: `${row * FLAME.rowHeight}px`,
            '--hue': hueOf(flame.name)
        });
        box.addEventListener('focus', () => fill(this.status, this.describe(flame)));
        box.addEventListener('keydown', event => this.press(event, flame, row));
        this.boxes.set(flame, box);
        (this.rows[row] ??= []).push(flame);
        for (const callee of [...flame.callees.values()].sort((a, b) => b.count - a.count)) {
            this.place(callee, left, row + 1);
            left += callee.count / this.base.count;
        }
    }

    draw() {
        this.boxes.clear();
        this.rows = [];
        this.place(this.base, 0, 0);
        styled(
            fill(this.graph, [...this.boxes.values()]),
            {height: `${this.rows.length * FLAME.rowHeight}px`});
        fill(
            this.status,
            'Click or Enter zooms; arrows move. Blue is the chosen finding, grey the runtime.',
            this.rows.length === FLAME.mostRows && ' Deeper frames appear as you zoom.');
        this.reset.hidden = this.base === this.all;
        this.paint();
    }

    /** Marks the chosen finding and what matches the search, and returns how many boxes that is. */
    paint() {
        let matches = 0;

        for (const [flame, box] of this.boxes) {
            const {finding} = this;
            const matching = searchWords.length > 0 && matchesSearch(searchForm(flame.name));
            const chosen = finding?.type === 'system_call' ?
                flame.name === `[${finding.name}]` :
                [...flame.frames].some(frame => isFindingAt(finding, frame, flame.caller?.name));

            box.classList.toggle('chosen', chosen);
            box.classList.toggle('matching', matching);
            matches += Number(matching);
        }
        return matches;
    }

    /** @param {Flame} base */
    zoom(base) {
        this.base = base;
        this.draw();
        this.boxes.get(base)?.focus();
    }

    /**
     * @param {KeyboardEvent} event
     * @param {Flame} flame
     * @param {number} row
     */
    press(event, flame, row) {
        const index = this.rows[row].indexOf(flame);
        /** @param {Flame|null|undefined} other */
        const focus = other => other && this.boxes.get(other)?.focus();

        handleKey(event, {
            ArrowUp: () => focus(this.rows[row + 1]?.find(other => other.caller === flame)),
            ArrowDown: () => row ? focus(flame.caller) : this.zoom(flame.caller ?? flame),
            ArrowLeft: () => focus(this.rows[row][index - 1]),
            ArrowRight: () => focus(this.rows[row][index + 1]),
            Escape: () => this.zoom(this.all),
        });
    }
}
