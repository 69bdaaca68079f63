// The hot functions and lines of each profile.

/** @param {Profile} profile */
function profileName({name, origin}) {
    return origin === 'workload' || origin === 'label' ? `${origin} ${name}` : name;
}

/**
 * Whether its counts are known to be just how often the code ran.
 * @param {Profile} profile
 */
function isExact({stored_runs, sampling, carried}) {
    return stored_runs > 0 && !sampling && !carried;
}

/** @param {Profile} profile */
function describeProfile(profile) {
    const sum = `The sum of ${counted(profile.stored_runs, 'stored run')}`;
    const source = {
        file: [code(profile.name)],
        runs: [sum],
        applied: ['The profile that the newest optimized build applied'],
        workload: [`${sum} of the workload `, code(profile.name)],
        label: [`${sum} with the label `, code(profile.name)],
    }[profile.origin];
    const making = [
        profile.kind, profile.compiler, profile.optimization,
        profile.sampling && `sampled in ${counted(profile.sampling.bursts, 'burst')}`
    ];

    return note(
        ...source, ` (${making.filter(Boolean).join(', ')}). `,
        !profile.stored_runs &&
            'If it was exported or merged from a store, its counts are weighted and its biases ' +
                'may be sharpened or rectified; a report of that store has the measured ones. ',
        profile.sampling && 'Code was counted only during bursts, so even a line with 0 may run. ',
        profile.carried &&
            'Some runs are of older builds, so the counts of edited functions are estimates.');
}

/**
 * @param {Profile} profile
 * @param {HotFunction} hot
 * @param {Place} [line]
 */
function functionView(profile, hot, line) {
    const {listing} = hot;
    const calls = listing?.parts[0].calls ?? null;
    const facts = [
        `${percent(hot.share)} of the counts`, calls !== null && counted(calls, 'call'),
        hot.context_sensitive && 'counted after inlining'
    ];
    const absence = profile.hottest.indexOf(hot) >= profile.listed ?
        note(
            `The ${
                profile
                    .listed} hottest functions have their source here. For the counts of this one, use `,
            code('hone show --function'), '.') :
        note(
            'Lines and branches need a program map, which it lacks. Build with ',
            code('hone build --instrument'), ', and report in that folder or from a .hone file.');

    return [
        heading(code(dossier.names[hot.name])), note(facts.filter(Boolean).join(' · ')),
        ...listing ? listingView(listing, line) : [absence]
    ];
}

/**
 * @param {HotFunction} hot
 * @param {ListedPart} part
 */
function linesThatRan(hot, part) {
    const branches = branchesByPlace(part);

    return part.files.flatMap(({file, lines}) => lines.flatMap(([line, count, text]) => {
        const ways = branches.get(placeText({file, line}))
                         ?.map(waysOf)
                         .sort((a, b) => b[0].count - a[0].count)[0];
        return count ?
            [{hot, function: part.function, file, line, count, text: text?.trim(), ways}] :
            [];
    }));
}

/**
 * A function that is inlined into several others has its lines here once.
 * @param {Profile} profile
 */
function hotLinesOf(profile) {
    const seen = new Set();

    return profile.hottest.slice(0, profile.listed)
        .flatMap(hot => (hot.listing?.parts ?? []).flatMap(part => linesThatRan(hot, part)))
        .filter(row => {
            const key = JSON.stringify([row.function, row.file, row.line, row.count]);
            return !seen.has(key) && seen.add(key);
        })
        .sort((a, b) => b.count - a.count);
}

/**
 * @param {Profile} profile
 * @param {(hot: HotFunction, line: Place) => void} show
 */
function hotLineList(profile, show) {
    const lines = hotLinesOf(profile);

    return !lines.length ? [] : [
        heading('Hot lines'),
        list(
            'Lines', lines,
            [
                {
                    title: isExact(profile) ? 'Times run' : 'Count',
                    kind: 'number',
                    value: row => row.count,
                    cell: row => grouped(row.count)
                },
                {title: 'Source', kind: 'name', width: 50, value: row => row.text},
                {
                    title: 'Branch bias',
                    value: ({ways}) => ways?.[0].share,
                    cell: ({ways}) => ways &&
                        [
                            element('span', 'share', percent(ways[0].share)),
                            bar(ways.map(way => way.share))
                        ]
                },
                {...PLACE_COLUMN, width: 18},
                {...FUNCTION_COLUMN, kind: 'name muted minor', width: 25},
            ],
            {choose: row => show(row.hot, row), first: null}),
    ];
}

/** @param {Profile} profile */
function profileView(profile) {
    const {hottest} = profile;
    const detail = element('div', {id: 'function'});
    let sum = 0;
    const needed = hottest.findIndex(hot => (sum += hot.share) >= 0.9) + 1;
    const functions = new List(
        'Functions', hottest,
        [
            SHARE_COLUMN,
            {
                title: 'Counts',
                kind: 'number',
                value: hot => hot.counts,
                cell: hot => element('span', {title: grouped(hot.counts)}, brief(hot.counts))
            },
            {title: 'Function', kind: 'name', width: 50, value: hot => dossier.names[hot.name]},
            PLACE_COLUMN,
        ],
        {
            pageSize: 18,

            choose: hot => fill(detail, functionView(profile, hot)),
        });
    const lines = hotLineList(profile, (hot, line) => {
        functions.reveal(hot);
        fill(detail, functionView(profile, hot, line)).scrollIntoView({block: 'nearest'});
    });
    const table = [
        heading('Hot functions'),
        functions.root,
        hottest.length < profile.functions_run &&
            note(`These are the hottest ${grouped(hottest.length)}; “all runs” lists all.`),
    ];

    return [
        describeProfile(profile),
        keyFigures(
            [
                `${grouped(profile.functions_run)} of ${grouped(profile.functions)}`,
                'functions have counts'
            ],
            needed > 0 && [grouped(needed), `${needed > 1 ? 'hold' : 'holds'} 90% of the counts`],
            [brief(profile.counts), 'counts']),
        !hottest.length && note('No function ran in this profile.'),
        // Without source beside them, long names get the whole width.
        hottest.length > 0 &&
            (hottest.some(hot => hot.listing) ? columns(table, [detail]) :
                                                columns([...table, detail])),
        ...lines,
    ];
}

/** @param {Profile[]} profiles */
function functionsSection(profiles) {
    return [chooser('Profile', profiles, profileName, profileView)];
}
