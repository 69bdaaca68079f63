// What `hone optimize` concluded.

/** @typedef {{name: string, against: string, timing: Timing|null, remark: string}} Contest */

/** @param {Verdict} verdict */
function contestsOf(verdict) {
    /** @type {Contest[]} */
    const contests = [];

    for (const candidate of verdict.candidates) {
        const {name, trial, checks} = candidate;
        const own = candidate.speedup === undefined ? null : /** @type {Timing} */ (candidate);
        const remark = name === verdict.kept ?
            'kept' :
            candidate.reason ?? (candidate.built ? '' : 'not built');

        contests.push({
            name,
            against: own ? 'plain' : trial?.against ?? '',
            timing: own ?? trial ?? null,
            remark
        });
        for (const [index, check] of checks.entries())
            contests.push({name, against: 'plain', timing: check, remark: `check ${index + 1}`});
    }
    return contests;
}

/** @param {Timing} timing */
function toneOf({verdict}) {
    return verdict === 'faster' ? 'good' : verdict === 'slower' ? 'bad' : 'muted';
}

/**
 * An interval, beside a line at 1.
 * @param {Timing} timing
 * @param {Axis} axis
 */
function intervalMark(timing, axis) {
    const width = 220;
    const [x1, x2, value, one] =
        [...timing.interval, timing.speedup, 1].map(speedup => width * along(axis, speedup));

    return shape(
        'svg', {width, height: 20, class: toneOf(timing), 'aria-hidden': 'true'},
        shape('line', {class: 'grid', x1: 0, x2: width, y1: 10, y2: 10}),
        shape('line', {class: 'stroke dashed series-5', x1: one, x2: one, y1: -4, y2: 24}),
        shape('path', {class: 'stroke', d: `M${x1} 5v10m0 -5H${x2}m0 -5v10`}),
        shape('circle', {class: 'solid', cx: value, cy: 10, r: 3.5}));
}

/** @param {Contest[]} contests */
function contestList(contests) {
    const ends = contests.flatMap(({timing}) => timing?.interval ?? []);
    const axis = linearAxis(Math.min(0.98, ...ends), Math.max(1.02, ...ends), String);

    return list(
        'Candidates', contests,
        [
            {title: 'Build', value: row => row.name, cell: row => code(row.name)},
            {title: 'Against', value: row => row.against, cell: row => code(row.against)},
            {
                title: 'Speedup',
                kind: 'number',
                value: ({timing}) => timing && times(timing.speedup)
            },
            {title: '95% interval', value: ({timing}) => timing && range(timing.interval)},
            {
                title: 'Dashes mark 1×',
                kind: 'minor',
                value: () => '',
                cell: ({timing}) => timing && intervalMark(timing, axis)
            },
            {title: 'Rounds', kind: 'number minor', value: ({timing}) => timing?.rounds},
            {
                title: 'Verdict',
                value: () => '',
                cell: ({timing}) => timing && element('span', toneOf(timing), timing.verdict)
            },
            {title: 'Remark', kind: 'prose', width: 60, value: row => row.remark},
        ],
        {fixed: true, pageSize: Infinity});
}

/**
 * @param {Verdict} verdict
 * @returns {[string, string]|undefined}
 */
function mediansOf({metric, figures, seconds, measured}) {
    const sides = `plain and ${measured}`;

    if (metric && figures)
        return [
            figures.map(figure => significant(figure)).join(' → '),
            `median figure, ${sides}; ${metric.better} is better`
        ];
    return seconds &&
        [seconds.map(time => `${significant(time)} s`).join(' → '), `median time, ${sides}`];
}

/** @param {ComparedOutput} output */
function extentOf(output) {
    if (!output.compared)
        return 'nothing, as it varies between runs';
    if (output.whole)
        return output.empty ? 'all; it is empty' : 'all';

    const gaps = [
        output.lines_left_out &&
            `${output.lines_left_out} of ${counted(output.lines ?? 0, 'line')}`,
        output.words_left_out && counted(output.words_left_out, 'word'),
        output.lines_come_and_go && 'lines that come and go',
    ].filter(Boolean);
    return (gaps.length ? `all but ${gaps.join(' and ')}` : 'its steady parts') +
        (output.any_order ? ', in any order' : '');
}

/** @param {Compared} compared */
function comparedList({workloads, libraries}) {
    const rows = [
        ...workloads.flatMap(({outputs}, index) => {
            const source = `workload ${index + 1}`;

            return [
                {source, name: 'exit status', extent: 'all'},
                ...outputs.map(output => ({source, name: output.name, extent: extentOf(output)})),
            ];
        }),
        ...libraries.map(
            ({name, symbols}) =>
                ({source: 'library', name, extent: counted(symbols, 'exported symbol')})),
    ];

    return list('Compared with the plain build', rows, [
        {title: 'Of', value: row => row.source},
        {title: 'What', value: row => row.name},
        {title: 'How much was compared', kind: 'prose', width: 60, value: row => row.extent},
    ]);
}

/** @param {Verdict} verdict */
function verdictSection(verdict) {
    /** @type {[string, string|null|undefined][]} */
    const facts = [
        ['Metric', verdict.metric?.pattern],
        ['Profile', verdict.profile && shortPath(verdict.profile)],
        ['Recipe', verdict.recipe && shortPath(verdict.recipe)],
        ['When', verdict.time ? moment(verdict.time) : null],
    ];
    const outcome = verdict.kept === 'plain' ?
        [
            'Kept the plain build: ',
            verdict.resumable ? `it is unclear whether ${verdict.measured} is faster.` :
                                'no candidate was both clearly faster and sound.'
        ] :
        [
            'Kept ', element('b', '', verdict.kept), ': ',
            element('b', 'good', times(verdict.speedup, 2)), ' as fast as the plain build.'
        ];

    return [
        element('p', 'headline', outcome),
        verdict.rounds > 0 &&
            keyFigures(
                [times(verdict.speedup), `speedup of ${verdict.measured}`],
                [range(verdict.interval), `95% interval, from ${counted(verdict.rounds, 'round')}`],
                mediansOf(verdict)),
        verdict.resumable &&
            note(code('hone optimize --resume'), ' times it longer, with no rebuild.'),
        contestList(contestsOf(verdict)),
        verdict.output_compared === false &&
            note(
                'No workload had steady output, so of their runs only the exit status was compared.'),
        verdict.compared && comparedList(verdict.compared),
        element(
            'dl', '',
            facts.flatMap(
                ([term, text]) =>
                    text ? [element('dt', '', term), element('dd', '', code(text))] : [])),
    ];
}
