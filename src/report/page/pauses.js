// What random pausing saw twice, and what that says of each cost.

/**
 * The density of Beta(hits + 1, samples - hits + 1), scaled to a peak of 1.
 * @param {number} hits
 * @param {number} samples
 * @param {Interval} span
 * @returns {Point[]}
 */
function betaCurve(hits, samples, [low, high], steps = 120) {
    /** @param {number} x */
    const logarithm = x =>
        (hits && hits * Math.log(x)) + (samples - hits && (samples - hits) * Math.log(1 - x));

    return Array.from({length: steps + 1}, (_, i) => {
        const x = Math.min(1, low + (high - low) * i / steps);
        return [x, Math.exp(logarithm(x) - logarithm(hits / samples))];
    });
}

/**
 * Outside it, the curve is flat to the eye.
 * @param {Finding} finding
 * @returns {Interval}
 */
function likelySpan({interval: [low, high]}) {
    return [Math.max(0, 2 * low - high), Math.min(1, 2 * high - low)];
}

/**
 * @param {Finding} finding
 * @param {number} samples
 */
function betaSketch(finding, samples) {
    const [width, height] = [90, 18];
    const curve = betaCurve(finding.hits, samples, likelySpan(finding), 30);
    const outline = [[curve[0][0], 0], ...curve, [curve[curve.length - 1][0], 0]];

    return shape(
        'svg', {width, height, class: 'series-0', 'aria-hidden': 'true'},
        shape('line', {class: 'grid', x1: 0, x2: width, y1: height, y2: height}),
        shape('polyline', {
            class: 'solid',
            points: outline.map(([x, y]) => `${width * x},${height * (1 - y)}`).join(' ')
        }));
}

/**
 * @param {Finding} finding
 * @param {number} samples
 */
function betaChart(finding, samples) {
    const {hits, interval} = finding;
    const across = linearAxis(...likelySpan(finding), tickPercent);
    const chart = new Chart(
        `Beta(${hits + 1}, ${samples - hits + 1}), with its 90% interval shaded`,
        'its true share of the time', across, {low: 0, high: 1, ticks: [0], format: () => ''});

    chart.path(
        [[interval[0], 0], ...betaCurve(hits, samples, interval), [interval[1], 0]],
        'faint series-0');
    chart.path(betaCurve(hits, samples, [across.low, across.high]), 'stroke series-0');
    return chart.root;
}

/** @param {Finding} finding */
function findingName(finding) {
    if (finding.type === 'line')
        return `${fileName(placeText(finding))} in ${finding.function}`;
    if (finding.type === 'call')
        return `${finding.caller} → ${finding.function}`;
    return finding.function ?? `${finding.name}${finding.file ? ` of ${finding.file}` : ''}`;
}

/** @param {number} speedup */
function gainText(speedup) {
    return times(speedup, speedup < 2 ? 2 : speedup < 20 ? 1 : 0);
}

/**
 * @param {Finding} finding
 * @param {number} samples
 */
function findingView(finding, samples) {
    return [
        heading(code(findingName(finding))),
        finding.type === 'line' && element('p', 'code muted', placeText(finding)),
        finding.source && element('p', 'code', finding.source),
        keyFigures(
            [
                percent(finding.share),
                `in ${grouped(finding.hits)} of ${grouped(samples)} (${
                    range(finding.interval, percent)})`
            ],
            [
                gainText(finding.speedup),
                `if removed (${range(finding.speedup_interval, gainText)})`
            ]),
        betaChart(finding, samples),
    ];
}

/**
 * Like `hone pause`, it leaves out the runtime's insides, and calls that say no more than their
 * callees do.
 * @param {Pause} pause
 */
function findingsOf(pause) {
    const functions = new Set(pause.findings.filter(({type}) => type === 'function')
                                  .map(finding => `${finding.hits} ${finding.function}`));
    const own = pause.findings.filter(
        finding => !finding.inner &&
            !(finding.type === 'call' && functions.has(`${finding.hits} ${finding.function}`)));

    return [...pause.kinds, ...pause.system_calls, ...own].sort((a, b) => b.hits - a.hits);
}

/** @param {Pause} pause */
function pauseView(pause) {
    const flames = new FlameGraph(pause);
    const samples = new SampleBrowser(pause);
    const detail = element('div', {id: 'finding'});
    const findings = findingsOf(pause);
    const findingList = list(
        'Findings', findings,
        [
            {...SHARE_COLUMN, kind: 'number', cell: row => percent(row.share)},
            {
                title: 'Beta, 0 to 100%',
                kind: 'minor',
                value: row => range(row.interval, percent),
                cell: row => betaSketch(row, pause.samples)
            },
            {
                title: 'If removed',
                kind: 'number',
                value: row => row.speedup,
                cell: row => gainText(row.speedup)
            },
            {title: 'Type', kind: 'muted minor', value: row => row.type.replace('_', ' ')},
            {title: 'Finding', kind: 'name', width: 80, value: findingName},
        ],
        {
            pageSize: 12,
            // What is on every stack is seldom what can be removed.
            first: findings.find(finding => finding.function && finding.hits < pause.samples),
            keywords: finding => finding.source ?? '',
            choose: finding => {
                fill(detail, findingView(finding, pause.samples));
                flames.finding = finding;
                flames.paint();
                samples.showExample(finding);
            },
        });

    return [
        note(code(pause.program), ', from ', code(pause.recording)),
        keyFigures(
            [
                grouped(pause.samples),
                `samples over ${significant(pause.seconds)} s, in ${
                    counted(pause.threads, 'thread')}`
            ],
            [percent(pause.unseen), 'the largest cost that may not have been seen twice']),
        pause.cut_short > 0 &&
            element(
                'p', 'warning',
                `${counted(pause.cut_short, 'stack')} cut short: callers' shares are too low.`),
        heading('Flame graph'),
        flames.root,
        findings.length ? columns([heading('Findings'), findingList], [detail]) :
                          note('Nothing was seen twice.'),
        samples.root,
    ];
}

/** @param {Pause[]} pauses */
function pausesSection(pauses) {
    return [chooser('Recording', pauses, pause => pause.recording, pauseView)];
}
