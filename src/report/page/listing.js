// One function's source, with its counts and branches.

const MOST_WAYS_NAMED = 4;

/**
 * Its ways and their shares, the commonest first.
 * @param {Branch} branch
 */
function waysOf(branch) {
    const total = branch.ways.reduce((sum, way) => sum + way.count, 0);
    return branch.ways.map(way => ({...way, share: way.count / (total || 1)}))
        .sort((a, b) => b.count - a.count);
}

/** @param {ListedPart} part */
function branchesByPlace(part) {
    /** @type {Map<string, Branch[]>} */
    const found = new Map();

    for (const branch of part.branches)
        found.set(placeText(branch), [...found.get(placeText(branch)) ?? [], branch]);
    return found;
}

/**
 * @param {Branch} branch
 * @param {Place} way
 */
function destination(branch, {file, line}) {
    if (!line)
        return ' → end';
    return file === branch.file ? ` → ${line}` : ` → ${fileName(file ?? '')}:${line}`;
}

/**
 * @param {Branch} branch
 * @param {string} indentation
 */
function branchLine(branch, indentation) {
    const ways = waysOf(branch);
    const texts =
        ways.slice(0, MOST_WAYS_NAMED).map(way => percent(way.share) + destination(branch, way));

    if (ways.length > MOST_WAYS_NAMED)
        texts.push(`${ways.length - MOST_WAYS_NAMED} more`);

    const title = ways.map(way => grouped(way.count)).join(' : ');
    return element(
        'div', '', indentation,
        element(
            'span', {class: 'branch', title}, bar(ways.map(way => way.share)), texts.join(',  ')));
}

/**
 * @param {ListedFile} listed
 * @param {string|false} inlined its function's name, unless that is the listing's own
 * @param {Map<string, Branch[]>} branches
 * @param {number} most the count of the function's hottest line
 * @param {Place|undefined} chosen
 */
function fileRows({file, found, newer, lines}, inlined, branches, most, chosen) {
    const remark = !found ? '  The source is not here; run hone report where it was built.' :
                            newer && '  Modified since the build, so the lines may have moved.';
    const title = element(
        'th', {colspan: 3}, shortPath(file), inlined && `, inlined: ${inlined}`,
        element('span', 'warning', remark));
    const rows = lines.map(([line, count, text], i) => {
        const classes = [
            count ? 'ran' : count === 0 && 'unrun',
            i > 0 && line > lines[i - 1][0] + 1 && 'gap',
            chosen?.file === file && chosen.line === line && 'chosen',
            count === most && 'hottest',
        ];
        const heat = element(
            'td', {class: 'count', title: count !== null && grouped(count)},
            count !== null && brief(count));
        const indentation = text?.match(/^[ \t]*/)?.[0] ?? '';
        const ways = (branches.get(placeText({file, line})) ??
                      []).map(branch => branchLine(branch, indentation));

        styled(heat, {'--level': 0.55 * Math.sqrt((count ?? 0) / (most || 1))});
        return element(
            'tr', classes.filter(Boolean).join(' '), heat, element('td', 'line', line),
            element('td', 'text', text, ways));
    });
    return [element('tr', '', title), ...rows];
}

/**
 * @param {Listing} listing
 * @param {Place} [chosen] a line to mark and scroll to
 */
function listingView({parts, cut}, chosen) {
    const lines = parts.flatMap(part => part.files).flatMap(file => file.lines);
    const most = Math.max(0, ...lines.map(([, count]) => count ?? 0));
    const slack = Math.max(...parts.map(part => part.slack));
    const rows = parts.flatMap((part, i) => {
        const branches = branchesByPlace(part);
        return part.files.flatMap(
            file => fileRows(file, i > 0 && part.function, branches, most, chosen));
    });
    const view = element(
        'div', {class: 'listing scroller code', tabindex: 0, role: 'group', 'aria-label': 'Source'},
        element('table', '', rows));
    requestAnimationFrame(() => {
        const row = view.querySelector(chosen ? '.chosen' : '.hottest');
        if (row instanceof HTMLElement)
            view.scrollTop = row.offsetTop - view.clientHeight / 3;
    });
    return [
        rows.length > 0 && view,
        !rows.length && note('The map has no lines. For those, build without ', code('-g0'), '.'),
        cut && note('Only its hottest lines are shown.'),
        rows.length > 0 &&
            note(
                'A line has no count where the compiler folded or inlined it before counting. ',
                parts.length > 1 && 'An inlined function has the counts of all of its callers. ',
                parts.some(part => part.branches.length) &&
                    'Under a branch is the share of each way, and the line that it leads to.'),
        slack > 0 &&
            note(
                `The program threw, exited or jumped out of a call ${counted(slack, 'time')}. `,
                'Counts here may be off by about that much, so small ones are not shown.'),
    ];
}
