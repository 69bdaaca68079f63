// Puts the page together. The files of this folder are joined into one script, by their names.

/** @type {Dossier} */
const dossier = JSON.parse(byId('data').textContent ?? '');

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * `draw` gives nothing where there is no data, and `filler` is the command that would make some.
 * @returns {{id: string, title: string, filler: string, draw: () => Child[]|null|false}[]}
 */
function sections() {
    const {verdict, build, profiles, survey, distances, stability, studies, pauses} = dossier;
    const calling = profiles.filter(profile => profile.calls);

    return [
        {
            id: 'verdict',
            title: 'Verdict',
            filler: 'hone optimize',
            draw: () => verdict && verdictSection(verdict)
        },
        {
            id: 'applied',
            title: 'Profile applied',
            filler: 'hone build --use PROFILE',
            draw: () => (verdict || build) && appliedSection(verdict, build)
        },
        {
            id: 'functions',
            title: 'Hot code',
            filler: 'hone run -- PROGRAM',
            draw: () => profiles.length > 0 && functionsSection(profiles)
        },
        {
            id: 'workloads',
            title: 'Workloads',
            filler: 'hone run --label NAME -- PROGRAM',
            draw: () => survey && workloadsSection(survey, distances)
        },
        {
            id: 'calls',
            title: 'Indirect calls',
            filler: 'hone run -- PROGRAM',
            draw: () => calling.length > 0 && callsSection(calling, stability)
        },
        {
            id: 'study',
            title: 'Study',
            filler: 'hone study',
            draw: () => studies.length > 0 && studySection(studies)
        },
        {
            id: 'pauses',
            title: 'Pauses',
            filler: 'hone pause -o RECORDING -- PROGRAM',
            draw: () => pauses.length > 0 && pausesSection(pauses)
        },
    ];
}

/**
 * A verdict or a study is a file that anyone may have edited, and must not cost the other sections.
 * @param {() => Child[]|null|false} draw
 */
function drawOrExplain(draw) {
    try {
        return draw();
    } catch (error) {
        console.error(error);
        return [element('p', 'bad', `This section's data is not as Hone writes it (${error}).`)];
    }
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} filler
 */
function absenceLine(id, title, filler) {
    const then = id === 'pauses' ? ', and name the recording' :
        id === 'calls'           ? ', with a program that makes some' :
        dossier.store            ? '' :
                                   ', and report the store';
    return element(
        'p', {id: `no-${id}`, class: 'note'}, `${title}: nothing to show. Use `, code(filler),
        `${then}.`);
}

function drawSections() {
    const subjects = dossier.inputs.length ? dossier.inputs : [dossier.store ?? ''];
    const absent = element('div', '');
    const main = fill(
        byId('sections'),
        note(
            'Report of ', code(subjects.join(', ')),
            `, by Hone ${dossier.version} at ${moment(dossier.time)}`),
        dossier.notes.map(text => element('p', 'warning', text)));

    document.title =
        visible(`Hone report: ${dossier.inputs.join(', ') || fileName(dossier.folder)}`);
    for (const {id, title, filler, draw} of sections()) {
        const content = drawOrExplain(draw);

        if (content) {
            main.append(element(
                'section', {id, 'aria-label': title}, element('h2', {tabindex: -1}, title),
                content));
            byId('contents').append(element('a', {href: `#${id}`}, title, element('output', '')));
        } else {
            absent.append(absenceLine(id, title, filler));
        }
    }
    main.append(absent);
}

/** Follows the system until the user chooses. */
function startTheme() {
    const root = document.documentElement;
    const system = matchMedia('(prefers-color-scheme: dark)');
    /** @param {boolean} dark */
    const set = dark => {
        root.dataset.theme = dark ? 'dark' : 'light';
        fill(byId('theme'), dark ? 'Light' : 'Dark');
    };

    set(system.matches);
    system.onchange = () => set(system.matches);
    byId('theme').addEventListener('click', () => {
        system.onchange = null;
        set(root.dataset.theme !== 'dark');
    });
}

function startKeys() {
    const box = /** @type {HTMLInputElement} */ (byId('search'));
    const clear = () => searchFor(box.value = '');
    const leave = () => {
        clear();
        box.blur();
    };
    const toMatch = () => {
        const row = document.querySelector('.list.searchable tbody tr');
        if (row instanceof HTMLElement)
            row.focus();
    };
    /** @type {Record<string, () => void>} */
    const shortcuts = {'/': () => box.select(), t: () => byId('theme').click(), Escape: clear};

    document.querySelectorAll('h2').forEach((title, i) => shortcuts[i + 1] = () => {
        title.parentElement?.scrollIntoView();
        title.focus();
    });
    box.addEventListener('input', () => searchFor(box.value));
    box.addEventListener('keydown', event => handleKey(event, {Enter: toMatch, Escape: leave}));
    document.addEventListener('keydown', event => {
        if (event.target !== box && !(event.target instanceof HTMLSelectElement))
            handleKey(event, shortcuts);
    });
}

// By then the constants of the later files are set.
document.addEventListener('DOMContentLoaded', () => {
    startTheme();
    drawSections();
    startKeys();
});
