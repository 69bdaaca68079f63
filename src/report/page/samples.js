// Each sample whole: every thread's stack, with its source.

/**
 * Innermost first.
 * @param {Pause['whole']} whole
 * @param {Sighting} seen
 */
function framesOf(whole, seen) {
    return whole.stacks[seen.stack].map(index => whole.frames[index]);
}

/**
 * @param {Finding|null} finding
 * @param {Frame} frame
 * @param {string|undefined} caller
 */
function isFindingAt(finding, frame, caller) {
    if (finding?.function !== frame.function)
        return false;
    if (finding.type === 'line')
        return finding.line === frame.line && finding.file === frame.file;
    return finding.type !== 'call' || finding.caller === caller;
}

/**
 * @param {Frame} frame
 * @param {boolean} chosen
 */
function frameItem(frame, chosen) {
    const values = Object.entries(frame.arguments ?? {}).map(([name, value]) => `${name}=${value}`);
    const remarks = [
        placeText(frame) || fileName(frame.module), frame.inlined && 'inlined',
        frame.tail_call && 'left by a tail call'
    ];

    return element(
        'li', chosen ? 'chosen' : '',
        element(frame.runtime || frame.start_up ? 'span' : 'b', '', frame.function),
        values.length > 0 && ` (${values.join(', ')})`,
        element('span', 'muted', ` ${remarks.filter(Boolean).join(', ')}`),
        frame.source && element('div', 'source', frame.source));
}

/**
 * @param {Pause['whole']} whole
 * @param {Sighting} seen
 * @param {Finding|null} finding
 */
function sightingView(whole, seen, finding) {
    const frames = framesOf(whole, seen);
    const call =
        seen.system_call ? ` in ${seen.system_call}${seen.file ? ` of ${seen.file}` : ''}` : '';
    const title = `Thread ${seen.thread} "${seen.name}", ${seen.state}${call}${
        seen.counted ? '' : '; idle, so not counted'}`;
    const items = frames.map(
        (frame, i) => frameItem(frame, isFindingAt(finding, frame, frames[i + 1]?.function)));

    return element(
        'details', {open: seen.counted && 'open'}, element('summary', 'note', title),
        element('ol', {class: 'stack code', tabindex: 0}, items),
        seen.cut && element('p', 'warning', `Cut short: ${seen.cut}`),
        seen.guessed && note('A caller in this stack was guessed.'));
}

class SampleBrowser {
    /** @param {Pause} pause */
    constructor({whole}) {
        /** @param {Sample} sample */
        const summary = sample => {
            const seen = sample.threads.find(thread => thread.counted) ?? sample.threads[0];
            const frames = seen ? framesOf(whole, seen).filter(frame => !frame.start_up) : [];
            // From the program's innermost call into the runtime.
            const start = Math.max(0, frames.findIndex(frame => !frame.runtime) - 1);
            return frames.slice(start, start + 6).map(frame => frame.function).join(' ← ');
        };
        /** @param {Sighting} seen */
        const words =
            seen => [seen.name, seen.system_call,
                     ...framesOf(whole, seen)
                         .flatMap(frame => [frame.function, placeText(frame), frame.source])]
                        .join(' ');

        this.whole = whole;
        /** @type {Finding|null} */
        this.finding = null;
        this.detail = element('div', {id: 'sample'});
        this.list = new List(
            'Samples', whole.samples,
            [
                {title: 'Sample', kind: 'number', value: sample => sample.sample},
                {
                    title: 'At',
                    kind: 'number minor',
                    value: sample => sample.seconds,
                    cell: sample => `${sample.seconds.toFixed(3)} s`
                },
                {title: 'Innermost frames', kind: 'name', width: 90, value: summary},
            ],
            {
                keywords: sample => sample.threads.map(words).join(' '),
                choose: sample => this.show(sample)
            });
        this.root = columns([heading('Samples'), this.list.root], [this.detail]);
    }

    /** @param {Sample} sample */
    show(sample) {
        fill(
            this.detail, heading(`Sample ${sample.sample}, at ${sample.seconds.toFixed(3)} s`),
            sample.threads.map(seen => sightingView(this.whole, seen, this.finding)));
    }

    /** @param {Finding} finding */
    showExample(finding) {
        const sample = this.whole.samples[finding.example - 1];

        this.finding = finding;
        this.list.reveal(sample);
        this.show(sample);
    }
}
