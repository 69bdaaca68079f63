// What `hone study` measured at each rate of sampling.

/** @typedef {'bursty'|'uniform'} SamplingWay */

const FORMS = /** @type {const} */ (['raw', 'rectified']);
const WAYS = /** @type {const} */ (['bursty', 'uniform']);
const [EXACT_SERIES, TRAINING_SERIES] = [2, 5];

/**
 * @param {SamplingWay} way
 * @param {number} rate
 */
function rateText(way, rate) {
    return way === 'bursty' ? tickPercent(rate) : `1/${brief(1 / rate)}`;
}

/**
 * @param {Study} study
 * @param {SamplingWay} way
 * @param {'speedup'|'weighted_accuracy'|'coverage'} measure
 * @param {string} title
 */
function studyChart(study, way, measure, title) {
    const {rates} = study[way];
    const outcomes =
        [study.exact, study.training, ...rates.flatMap(point => [point.raw, point.rectified])];
    const timed = measure === 'speedup';
    const values = outcomes.flatMap(outcome => timed ? outcome.interval : [outcome[measure]]);
    const chart = new Chart(
        title, way === 'bursty' ? 'share of the time' : 'share of the instructions',
        logarithmicAxis(rates[0].rate, rates[rates.length - 1].rate, rate => rateText(way, rate)),
        linearAxis(
            Math.min(1, ...values), Math.max(1, ...values),
            value => significant(value, 4) + (timed ? '×' : '')));

    chart.level(study.exact[measure], EXACT_SERIES);
    chart.level(study.training[measure], TRAINING_SERIES);
    FORMS.forEach((form, series) => {
        /** @type {(end: number) => Point[]} */
        const edge = end => rates.map(point => [point.rate, point[form].interval[end]]);

        if (timed)
            chart.path([...edge(0), ...edge(1).reverse()], `faint ${seriesClass(series)}`);
        chart.curve(
            rates.map(point => [point.rate, point[form][measure]]), series,
            i => `${form}, ${rateText(way, rates[i].rate)}: ${rates[i][form][measure].toFixed(3)}`);
    });
    return chart.root;
}

/**
 * @param {Study} study
 * @param {SamplingWay} way
 */
function samplingView(study, way) {
    const lowest = FORMS.map(form => {
        const rate = study[way].lowest_rate[form];
        return `${rate ? rateText(way, rate) : 'none'} ${form}`;
    });

    return [
        heading(way === 'bursty' ? 'Bursty sampling' : 'Uniform sampling (simulated)'),
        study.gains && note(`Lowest rate that keeps 90% of the gain: ${lowest.join(', ')}.`),
        legend([
            ['raw', 0], [`rectified (${study.method})`, 1], ['exact profile', EXACT_SERIES],
            ['training profile', TRAINING_SERIES]
        ]),
        element(
            'div', 'charts', studyChart(study, way, 'speedup', 'Speedup, with its 95% interval'),
            studyChart(study, way, 'weighted_accuracy', 'Weighted accuracy'),
            studyChart(study, way, 'coverage', 'Coverage')),
    ];
}

/** @param {Study} study */
function outcomeList(study) {
    const rows = [
        {name: 'exact', ...study.exact},
        {name: 'training', ...study.training},
        ...WAYS.flatMap(
            way => study[way].rates.flatMap(
                point => FORMS.map(
                    form =>
                        ({name: `${way} ${rateText(way, point.rate)}, ${form}`, ...point[form]})))),
    ];
    /**
     * @type {(title: string, key: Exclude<keyof Outcome, 'interval'>, kind?: string) =>
     *     Column<Outcome>}
     */
    const measure = (title, key, kind = 'number minor') =>
        ({title, kind, value: row => row[key], cell: row => row[key].toFixed(3)});

    return list('Study', rows, [
        {title: 'Profile', width: 40, value: row => row.name},
        measure('Speedup', 'speedup', 'number'),
        {title: '95% interval', value: row => range(row.interval)},
        measure('Weighted accuracy', 'weighted_accuracy'),
        measure('Unweighted accuracy', 'unweighted_accuracy'),
        measure('Coverage', 'coverage'),
        measure('Consistency', 'consistency'),
    ]);
}

/** @param {Study} study */
function studyView(study) {
    return [
        keyFigures(
            [times(study.exact.speedup), `from the exact profile (${range(study.exact.interval)})`],
            [
                times(study.training.speedup),
                `from the training profile (${range(study.training.interval)})`
            ]),
        !study.gains &&
            element(
                'p', 'warning',
                'Even the exact profile gave no clear gain, so no rate can be said to keep it.'),
        ...WAYS.flatMap(way => study[way].rates.length ? samplingView(study, way) : []),
        heading('Every build'),
        outcomeList(study),
    ];
}

/** @param {Study[]} studies */
function studySection(studies) {
    return [chooser('Study', studies, study => shortPath(study.path), studyView)];
}
