// How much of a profile reached compiled code.

/** @param {Applied} applied */
function appliedPart(applied) {
    const {profile_applied: share, carried = 0, functions_applied: reached, misses} = applied;
    const {functions_unknown: unknown = 0, foreign_objects: foreign = []} = applied;
    const lost = Math.max(0, 1 - share);
    /** @type {[string, number][]} */
    const parts = [
        [`applied ${percent(share - carried)}`, 0],
        [`carried to edited functions ${percent(carried)}`, 2], [`lost ${percent(lost)}`, 4]
    ];

    return [
        keyFigures(
            [percent(share), 'of the counts'],
            [
                `${grouped(reached)} of ${grouped(reached + applied.functions_missed)}`,
                'functions that ran'
            ],
            [grouped(applied.unprofiled_files), 'files took no counts'],
            unknown > 0 && [grouped(unknown), 'functions are unknown to the profile'],
            foreign.length > 0 && [grouped(foreign.length), 'objects were not compiled by Hone']),
        bar([share - carried, 0, carried, 0, lost], 'whole'),
        legend(carried ? parts : [parts[0], parts[2]]),
        misses.length > 0 && heading('The hottest that were lost'),
        misses.length > 0 &&
            list(
                'Misses', misses,
                [
                    SHARE_COLUMN,
                    FUNCTION_COLUMN,
                    {
                        title: 'Why',
                        value: miss => miss.reason === 'changed' ? 'it has changed' :
                                                                   'no compiled function matches'
                    },
                ]),
    ];
}

/**
 * @param {Verdict|null} verdict
 * @param {AppliedBuild|null} build
 */
function appliedSection(verdict, build) {
    const parts = [];

    if (verdict)
        parts.push([note('By ', code('hone optimize')), ...appliedPart(verdict)]);
    if (build) {
        const files = counted(build.files, 'source file');
        const title = note(
            `By build ${build.build}`, build.profile && ' with ',
            build.profile && code(build.profile),
            `, at ${moment(build.time)}, in the ${files} not rebuilt since`);
        parts.push([title, ...appliedPart(build)]);
    }
    return [columns(...parts)];
}
