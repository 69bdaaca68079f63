// Axes, and the marks that go on them.

/**
 * @typedef {object} Axis
 * @property {number} low
 * @property {number} high
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {boolean} [logarithmic]
 */

/** @typedef {[x: number, y: number]} Point */

const PLOT = {
    width: 420,
    height: 220,
    left: 48,
    right: 396,
    top: 12,
    bottom: 180
};

/**
 * Widens the span to round numbers.
 * @param {number} low
 * @param {number} high
 * @param {Axis['format']} format
 * @returns {Axis}
 */
function linearAxis(low, high, format, leastStep = 1e-9) {
    const rough = Math.max(leastStep, (high - low || 0.1) / 5);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * ([1, 2, 5].find(factor => factor * unit >= rough * 0.999) ?? 10);
    const first = Math.floor(low / step + 1e-9);
    const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
    const ticks = Array.from({length: last - first + 1}, (_, i) => (first + i) * step);
    return {low: first * step, high: last * step, ticks, format};
}

/**
 * @param {number} low
 * @param {number} high
 * @param {Axis['format']} format
 * @returns {Axis}
 */
function logarithmicAxis(low, high, format) {
    const {ticks} = linearAxis(Math.log10(low), Math.log10(high), String, 1);
    const powers = ticks.map(exponent => 10 ** exponent);
    return {
        low: powers[0],
        high: powers[powers.length - 1],
        ticks: powers,
        format,
        logarithmic: true
    };
}

/** @param {number} share */
function tickPercent(share) {
    return `${significant(100 * share)}%`;
}

/**
 * From 0 at the axis's low end to 1 at its high end.
 * @param {Axis} axis
 * @param {number} value
 */
function along({low, high, logarithmic}, value) {
    return logarithmic ? Math.log(value / low) / Math.log(high / low) :
                         (value - low) / (high - low);
}

class Chart {
    /**
     * @param {string} title
     * @param {string} across the name of the horizontal axis
     * @param {Axis} xAxis
     * @param {Axis} yAxis
     */
    constructor(title, across, xAxis, yAxis) {
        const {width, height, left, right, bottom} = PLOT;

        this.xAxis = xAxis;
        this.yAxis = yAxis;
        this.plot =
            shape('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': title});
        this.root = element('figure', '', element('figcaption', '', title), this.plot);
        for (const tick of yAxis.ticks) {
            const y = this.y(tick);
            this.add('line', {class: 'grid', x1: left, x2: right, y1: y, y2: y});
            this.add('text', {x: left - 6, y: y + 4, 'text-anchor': 'end'}, yAxis.format(tick));
        }
        for (const tick of xAxis.ticks) {
            const x = this.x(tick);
            this.add('line', {class: 'grid', x1: x, x2: x, y1: bottom, y2: bottom + 4});
            this.add('text', {x, y: bottom + 16, 'text-anchor': 'middle'}, xAxis.format(tick));
        }
        this.add('text', {x: (left + right) / 2, y: height - 6, 'text-anchor': 'middle'}, across);
    }

    /** @param {number} value */
    x(value) {
        return PLOT.left + (PLOT.right - PLOT.left) * along(this.xAxis, value);
    }

    /** @param {number} value */
    y(value) {
        return PLOT.bottom - (PLOT.bottom - PLOT.top) * along(this.yAxis, value);
    }

    /**
     * @param {string} tag
     * @param {Attributes} attributes
     * @param {Child} [child]
     */
    add(tag, attributes, child) {
        this.plot.append(shape(tag, attributes, child));
    }

    /**
     * @param {Point[]} points
     * @param {string} classes with `stroke` for a line, or `solid` or `faint` for an area
     * @param {string} [tip]
     */
    path(points, classes, tip) {
        const text =
            points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`).join(' ');
        this.add('polyline', {class: classes, points: text}, tip && shape('title', {}, tip));
    }

    /**
     * @param {Point[]} points
     * @param {number} series
     * @param {(index: number) => string} tipOf
     */
    curve(points, series, tipOf) {
        this.path(points, `stroke ${seriesClass(series)}`);
        points.forEach(
            ([x, y], i) => this.add(
                'circle',
                {class: `solid ${seriesClass(series)}`, cx: this.x(x), cy: this.y(y), r: 3},
                shape('title', {}, tipOf(i))));
    }

    /**
     * @param {number} value
     * @param {number} series
     */
    level(value, series) {
        this.path(
            [[this.xAxis.low, value], [this.xAxis.high, value]],
            `stroke dashed ${seriesClass(series)}`);
    }
}
