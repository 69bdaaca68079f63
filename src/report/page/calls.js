// Where indirect calls go, and how stable that is.

const HIGHEST_DEGREE = 20;

/** @param {Receiver} receiver */
function receiverName({name}) {
    return name ?? '(outside the profiled code)';
}

/** @param {Calls} calls */
function degreeChart({degrees}) {
    const highest = Math.max(5, ...degrees.map(({degree}) => degree));
    const ticks = Array.from({length: highest}, (_, i) => i + 1)
                      .filter(degree => highest <= 12 || degree % 2 === 0);
    const across = {
        low: 0.4,
        high: highest + 0.6,
        ticks,
        format: (/** @type {number} */ degree) =>
            degree < HIGHEST_DEGREE ? `${degree}` : `${degree}+`
    };
    const chart = new Chart(
        'Sends, by how many receivers their site has', 'receivers at the site', across,
        linearAxis(0, Math.max(...degrees.map(({share}) => share)), tickPercent));

    for (const {degree, sites, share, shape: division} of degrees) {
        const [left, right] = [degree - 0.36, degree + 0.36];
        let base = 0;

        division.forEach((part, rank) => {
            const top = base + share * part;
            const tip = `${counted(sites, 'site')} with ${percent(share)} of the sends; receiver ${
                rank + 1} gets ${percent(part)}`;
            chart.path(
                [[left, base], [left, top], [right, top], [right, base]],
                `solid ${seriesClass(rank)}`, tip);
            base = top;
        });
    }
    chart.root.append(legend(['first receiver', '2nd', '3rd', '4th', '5th', 'others'].map(
        (name, rank) => [name, rank])));
    return chart.root;
}

/** @param {Calls} calls */
function testChart({tests}) {
    const most = Math.max(1, ...tests.map(point => point.tests));
    const across = most > 50 ? logarithmicAxis(1, most, brief) : linearAxis(0, most, grouped, 1);
    const chart = new Chart(
        'Sends caught by the best tests', 'tests for a receiver', across,
        linearAxis(0, 1, tickPercent));
    const points = [{tests: 0, caught: 0}, ...tests].filter(point => point.tests >= across.low);

    chart.curve(
        points.map(point => [point.tests, point.caught]), 0,
        i => `${counted(points[i].tests, 'test')}: ${percent(points[i].caught)}`);
    return chart.root;
}

/**
 * @param {string} title
 * @param {Receiver[]} receivers
 */
function histogram(title, receivers) {
    /** @param {Receiver} receiver */
    const rankedBar = receiver =>
        bar([...Array(receivers.indexOf(receiver)).fill(0), receiver.share], 'long');

    return list(
        title, receivers,
        [
            {
                ...SHARE_COLUMN,
                cell: row => [element('span', 'share', percent(row.share)), rankedBar(row)]
            },
            {
                title: 'Sends',
                kind: 'number',
                value: row => row.count,
                cell: row => grouped(row.count)
            },
            {title, kind: 'name', width: 70, value: receiverName},
        ],
        {whole: true});
}

/** @type {Column<Sends>} */
const RECEIVERS_COLUMN = {
    title: 'Receivers',
    value: row => row.receivers.length,
    cell: row => [bar(row.receivers.map(receiver => receiver.share)), ` ${row.receivers.length}`],
};

/** @param {Sends} sends */
function receiverKeywords({receivers}) {
    return receivers.map(receiverName).join(' ');
}

/** @param {Calls} calls */
function siteBrowser({sites, site_count, messages}) {
    const detail = element('div', {id: 'receivers'});
    /**
     * @param {Sends} sends
     * @param {string} name
     * @param {Child[]} facts
     */
    const show = (sends, name, facts) => {
        fill(
            detail, heading(code(name)),
            note([counted(sends.sends, 'send'), ...facts].filter(Boolean).join(' · ')),
            histogram(sends.by_class ? 'Class' : 'Target', sends.receivers));
    };
    /** @type {Column<{share: number}>} */
    const share = {...SHARE_COLUMN, kind: 'number', cell: row => percent(row.share)};

    return columns(
        [
            heading('Sites'),
            list(
                'Sites', sites,
                [
                    share,
                    RECEIVERS_COLUMN,
                    {...FUNCTION_COLUMN, width: 30},
                    {
                        title: 'First receiver',
                        kind: 'name minor',
                        width: 26,
                        value: site => site.receivers[0] && receiverName(site.receivers[0])
                    },
                    {...PLACE_COLUMN, width: 20},
                ],
                {
                    keywords: site => `${site.message ?? ''} ${receiverKeywords(site)}`,
                    choose: site => show(
                        site, site.message ?? `call ${site.site + 1}`,
                        [
                            `in ${site.function}`,
                            placeText(site),
                            site.lost > 0 && `${grouped(site.lost)} lost`,
                            site.unsettled && 'workloads conflict here',
                        ]),
                }),
            sites.length < site_count &&
                note(
                    `These are the hottest ${grouped(sites.length)}; `, code('hone calls --top 0'),
                    ' lists all.'),
            messages.length > 0 && heading('Messages'),
            messages.length > 0 &&
                list(
                    'Messages', messages,
                    [
                        share,
                        RECEIVERS_COLUMN,
                        {title: 'Message', kind: 'name', width: 70, value: row => row.message},
                        {title: 'Sites', kind: 'number minor', value: row => row.sites},
                    ],
                    {
                        pageSize: 5,
                        first: null,
                        keywords: receiverKeywords,
                        choose: row => show(row, row.message, [`at ${counted(row.sites, 'site')}`]),
                    }),
        ],
        [detail]);
}

/** @param {Calls} calls */
function callsView(calls) {
    return [
        keyFigures(
            [percent(calls.most_common_share), 'go to their site\'s first receiver'],
            [percent(calls.monomorphic_share), 'are at sites with one receiver'],
            [brief(calls.sends), `sends, at ${counted(calls.site_count, 'site')}`],
            calls.lost_share > 0 && [percent(calls.lost_share), 'were lost to full slots']),
        element('div', 'charts', degreeChart(calls), testChart(calls)),
        siteBrowser(calls),
        calls.advice.length > 0 && heading('Hot sites with one receiver'),
        calls.advice.length > 0 &&
            list(
                'Advice', calls.advice,
                [
                    {...FUNCTION_COLUMN, width: 35},
                    {...PLACE_COLUMN, width: 20},
                    {title: 'Always reaches', kind: 'name', width: 35, value: row => row.receiver},
                    {title: 'Could be final', value: row => row.could_be_final ? 'yes' : ''},
                ],
                {pageSize: 5}),
    ];
}

/** @param {Stability} pair */
function changedSites({names, changed, changed_count}) {
    /** @param {Receiver[]} receivers */
    const first = ([receiver]) => `${percent(receiver.share)} ${receiverName(receiver)}`;

    if (!changed.length)
        return [note(
            'No site has another first receiver in ', code(names[1]), ' than in ', code(names[0]),
            '.')];
    return [
        heading('Sites whose first receiver changes'),
        list(
            'Changed sites', changed,
            [
                {...SHARE_COLUMN, kind: 'number', cell: row => percent(row.share)},
                {...FUNCTION_COLUMN, width: 26},
                {...PLACE_COLUMN, width: 16},
                {title: `In ${names[0]}`, kind: 'name', width: 28, value: row => first(row.before)},
                {title: `In ${names[1]}`, kind: 'name', width: 28, value: row => first(row.after)},
            ]),
        changed.length < changed_count &&
            note(`These are the hottest ${changed.length} of ${grouped(changed_count)}.`),
    ];
}

/** @param {Stability[]} pairs */
function stabilityView(pairs) {
    const detail = element('div', '');
    /** @param {number|null} value */
    const decimal = value => value?.toFixed(2) ?? '–';

    return [
        heading('Stability'),
        list(
            'Stability', pairs,
            [
                {
                    title: 'Between',
                    kind: 'name',
                    width: 40,
                    value: pair => pair.names.join(' and ')
                },
                {
                    title: 'Same first',
                    value: pair => pair.first_same,
                    cell: pair => shareBar(pair.first_same)
                },
                {
                    title: 'Same order',
                    value: pair => pair.order_same,
                    cell: pair => shareBar(pair.order_same)
                },
                {
                    title: 'L2 distance',
                    kind: 'number minor',
                    value: pair => pair.l2,
                    cell: pair => decimal(pair.l2)
                },
                {
                    title: 'Rank correlation',
                    kind: 'number minor',
                    value: pair => pair.rank_correlation,
                    cell: pair => decimal(pair.rank_correlation)
                },
                {
                    title: 'Sites in common',
                    kind: 'number minor',
                    value: pair => pair.common,
                    cell: pair => grouped(pair.common)
                },
            ],
            {choose: pair => fill(detail, changedSites(pair))}),
        detail,
    ];
}

/**
 * @param {Profile[]} profiles those that have calls
 * @param {Stability[]} pairs
 */
function callsSection(profiles, pairs) {
    return [
        chooser(
            'Profile', profiles, profileName,
            profile =>
                profile.calls ? [describeProfile(profile), ...callsView(profile.calls)] : []),
        ...pairs.length ?
            stabilityView(pairs) :
            [note('For their stability, name two profiles, or store runs under two labels.')],
    ];
}
