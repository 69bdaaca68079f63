// What report/dossier_views.c gives the page. docs/commands.md describes the keys that it shares
// with the other commands.

type Interval = [number, number];

interface Place {
    file?: string|null;
    line?: number|null;
}

interface Timing {
    speedup: number;
    interval: Interval;
    rounds: number;
    verdict: string;
    seconds?: Interval;
    figures?: Interval;
}

interface Applied {
    profile_applied: number;
    carried?: number;
    functions_applied: number;
    functions_missed: number;
    unprofiled_files: number;
    functions_unknown?: number;
    foreign_objects?: string[];
    misses: {function: string, share: number, reason: string}[];
}

interface Candidate extends Partial<Timing> {
    name: string;
    built: boolean;
    reason: string|null;
    checks: (Timing&{command: string})[];
    trial?: (Timing&{against: string})|null;
}

interface ComparedOutput {
    name: string;
    empty: boolean;
    compared: boolean;
    whole: boolean;
    lines?: number;
    lines_left_out?: number;
    words_left_out?: number;
    any_order?: boolean;
    lines_come_and_go?: boolean;
}

interface Compared {
    workloads: {outputs: ComparedOutput[]}[];
    libraries: {name: string, symbols: number}[];
}

interface Verdict extends Timing, Applied {
    compared?: Compared;
    output_compared?: boolean;
    resumable?: boolean;
    kept: string;
    measured: string;
    candidates: Candidate[];
    build_command?: string;
    run_commands?: string[];
    profile: string|null;
    recipe?: string|null;
    metric?: {pattern: string, better: 'higher'|'lower'}|null;
    time?: number;
}

interface AppliedBuild extends Applied {
    build: number;
    time: number;
    profile: string|null;
    files: number;
}

interface Branch extends Place {
    ways: (Place&{count: number})[];
}

interface ListedFile {
    file: string;
    found: boolean;
    newer: boolean;  // than the build
    lines: [line: number, count: number|null, text: string|null][];
}

// One function of the source, with all of its copies together.
interface ListedPart {
    function: string;
    calls: number|null;
    slack: number;  // how many calls may have ended early
    files: ListedFile[];
    branches: Branch[];
}

interface Listing {
    cut: boolean;
    parts: ListedPart[];  // the function itself, and then those inlined into it
}

interface HotFunction extends Place {
    name: number;  // its index in the dossier's `names`
    counts: number;
    share: number;
    context_sensitive?: true;
    listing?: Listing;
}

interface Receiver {
    name: string|null;
    count: number;
    share: number;
}

interface CallPlace extends Place {
    function: string;
    site: number;
    message: string|null;
}

interface Sends {
    sends: number;
    share: number;
    by_class: boolean;
    receivers: Receiver[];
}

interface Calls {
    sends: number;
    site_count: number;
    most_common_share: number;
    monomorphic_share: number;
    lost_share: number;
    degrees: {degree: number, sites: number, share: number, shape: number[]}[];
    tests: {tests: number, caught: number}[];
    sites: (CallPlace&Sends&{lost: number, unsettled: boolean})[];
    messages: (Sends&{message: string, sites: number, caught: number})[];
    advice: (CallPlace&{receiver: string, could_be_final: boolean})[];
}

interface Profile {
    name: string;
    origin: 'file'|'runs'|'applied'|'workload'|'label';
    stored_runs: number;
    carried: boolean;
    kind: string;
    compiler: string|null;
    optimization: string|null;
    functions: number;
    functions_run: number;
    counts: number;
    sampling: {bursts: number}|null;
    hottest: HotFunction[];
    listed: number;  // how many of those may have a listing
    calls: Calls|null;
}

interface Stability {
    names: [string, string];
    first_same: number|null;
    order_same: number|null;
    l2: number|null;
    rank_correlation: number|null;
    common: number;
    changed_count: number;
    changed: (CallPlace&{share: number, before: Receiver[], after: Receiver[]})[];
}

interface Conflict extends Place {
    function: string;
    kind: string;
    share: number;
    sides: {workload: string, way: number, bias: number}[];
    winner: string|null;
}

interface Workload {
    name: string;
    runs: number;
    share: number;
    functions: {function: string, share: number, share_elsewhere: number}[];
}

interface Survey {
    workloads: Workload[];
    outliers: {run: number, label: string|null, share: number}[];
    conflicts: Conflict[];
    drift: {build: number, distance: number, runs_since: number}|null;
    rebuild: boolean;
}

interface Outcome {
    weighted_accuracy: number;
    unweighted_accuracy: number;
    coverage: number;
    consistency: number;
    speedup: number;
    interval: Interval;
}

interface StudySeries {
    rates: {rate: number, counts: number, raw: Outcome, rectified: Outcome}[];
    lowest_rate: {raw: number|null, rectified: number|null};
}

interface Study {
    path: string;
    method: string;
    gains: boolean;
    exact: Outcome;
    training: Outcome;
    bursty: StudySeries;
    uniform: StudySeries;
}

interface Finding extends Place {
    type: string;
    function?: string;
    name?: string;
    caller?: string;
    source?: string|null;
    inner: boolean;
    hits: number;
    share: number;
    interval: Interval;
    speedup: number;
    speedup_interval: Interval;
    example: number;
}

interface Frame extends Place {
    function: string;
    source: string|null;
    module: string;
    inlined: boolean;
    tail_call: boolean;
    runtime: boolean;
    start_up: boolean;
    arguments?: Record<string, string>;
}

interface Sighting {
    thread: number;
    name: string;
    state: string;
    system_call: string|null;
    file: string|null;
    cut: string|null;
    guessed: boolean;
    counted: boolean;
    stack: number;
}

interface Sample {
    sample: number;
    seconds: number;
    threads: Sighting[];
}

interface Pause {
    recording: string;
    program: string;
    samples: number;
    seconds: number;
    threads: number;
    unseen: number;
    cut_short: number;
    findings: Finding[];
    kinds: Finding[];
    system_calls: Finding[];
    whole: {frames: Frame[], stacks: number[][], samples: Sample[]};
}

interface Dossier {
    version: string;
    time: number;
    folder: string;
    store: string|null;
    inputs: string[];
    notes: string[];
    runs: number;
    verdict: Verdict|null;
    build: AppliedBuild|null;
    names: string[];
    profiles: Profile[];
    survey: Survey|null;
    distances: {names: string[], rows: number[][]};
    stability: Stability[];
    studies: Study[];
    pauses: Pause[];
}
