// The kinds of run, how far apart they are, and where they conflict.

// With more, the columns go by number, since their names would not fit.
const MOST_NAMED_COLUMNS = 6;

/** @param {Dossier['distances']} distances */
function distanceMatrix({names, rows}) {
    const numbered = names.length > MOST_NAMED_COLUMNS;
    const heads =
        names.map((name, i) => element('th', {scope: 'col', title: name}, numbered ? i + 1 : name));
    const lines = rows.map((row, i) => {
        const cells = row.map(
            (distance, j) => styled(
                element('td', i === j ? 'muted' : '', i === j ? '·' : distance.toFixed(2)),
                {'--level': 0.04 + 0.28 * distance}));
        return element(
            'tr', '',
            element(
                'th', {scope: 'row', title: names[i]},
                numbered ? `${i + 1}. ${names[i]}` : names[i]),
            cells);
    });

    return [
        heading('Distances'),
        element(
            'div', 'scroller',
            element(
                'table', {class: 'matrix', 'aria-label': 'Distances'},
                element('tr', '', element('th', ''), heads), lines)),
        note('Manhattan distance: 0 for counts in the same proportions, 2 for none in common.'),
    ];
}

/** @param {Workload[]} workloads */
function workloadList(workloads) {
    const several = workloads.length > 1;
    /** @param {Workload['functions'][0]} mark */
    const markText = mark => `${percent(mark.share)}${
        several ? ` vs ${percent(mark.share_elsewhere)}` : ''} ${mark.function}`;
    /** @type {Column<Workload>[]} */
    const ofRuns = [
        {title: 'Runs', kind: 'number', value: row => row.runs},
        {...SHARE_COLUMN, title: 'Weight', kind: 'minor'}
    ];

    return list('Workloads', workloads, [
        {title: 'Workload', kind: 'name', width: 20, value: row => row.name},
        ...dossier.store ? ofRuns : [],
        {
            title: several ? 'Set apart by (its share vs the others\')' : 'Hottest',
            kind: 'name',
            width: 70,
            value: row => row.functions.map(markText).join('; '),
            cell: row => row.functions.map(mark => element('div', 'clipped', markText(mark))),
        },
    ]);
}

/** @param {Conflict[]} conflicts */
function conflictList(conflicts) {
    /** @param {Conflict['sides'][0]} side */
    const sideText = side => `${side.workload}: ${percent(side.bias)} way ${side.way}`;
    /** @param {Conflict['sides'][0]} side */
    const sideLine = side => element(
        'div', 'clipped', bar([...Array(side.way - 1).fill(0), side.bias]), ' ', sideText(side));

    return [
        list(
            'Conflicts', conflicts,
            [
                {...SHARE_COLUMN, cell: row => percent(row.share), kind: 'number'},
                {title: 'Kind', kind: 'minor', value: row => row.kind},
                {...FUNCTION_COLUMN, width: 30},
                {...PLACE_COLUMN, width: 18},
                {
                    title: 'Sides',
                    kind: 'name sides',
                    width: 35,
                    value: row => row.sides.map(sideText).join('; '),
                    cell: row => row.sides.map(sideLine)
                },
                {
                    title: 'Winner',
                    kind: 'name minor',
                    width: 12,
                    value: row => row.winner,
                    cell: row => row.winner ?? element('span', 'muted', 'a tie')
                },
            ]),
        note('A share is of the weighted blend. The bias of each side is as it was measured.'),
        conflicts.some(conflict => conflict.kind === 'counters') &&
            note('Without a program map, a function\'s counters stand in for its branches.'),
    ];
}

/** @param {Survey['outliers']} outliers */
function outlierList(outliers) {
    return list('Outliers', outliers, [
        {title: 'Run', kind: 'number', value: row => row.run},
        {
            title: 'Of the usual counts',
            kind: 'number',
            value: row => row.share,
            cell: row => percent(row.share)
        },
        {title: 'Label', kind: 'name', width: 70, value: row => row.label},
    ]);
}

/**
 * @param {Survey} survey
 * @param {Dossier['distances']} distances
 */
function workloadsSection({workloads, conflicts, outliers, drift, rebuild}, distances) {
    const kinds = [heading(dossier.store ? 'Kinds of run' : 'Profiles'), workloadList(workloads)];

    return [
        keyFigures(
            [
                grouped(workloads.length),
                dossier.store ? `workload${workloads.length > 1 ? 's' : ''}, from ${
                                    counted(dossier.runs, 'run')}` :
                                'profiles, each taken for a workload'
            ],
            workloads.length > 1 &&
                [grouped(conflicts.length), conflicts.length === 1 ? 'conflict' : 'conflicts'],
            drift &&
                [
                    drift.distance.toFixed(2),
                    `drift from the profile of build ${drift.build}, of at most 2`
                ]),
        rebuild &&
            element(
                'p', 'warning',
                'The runs have drifted far from the last build\'s profile. Rebuild, with ',
                code('hone export'), ' and ', code('hone build --use'), '.'),
        distances.names.length > 1 ? columns(kinds, distanceMatrix(distances)) : columns(kinds),
        ...conflicts.length ? [heading('Conflicts'), ...conflictList(conflicts)] : [],
        ...outliers.length ? [heading('Outliers, too short to count'), outlierList(outliers)] : [],
    ];
}
