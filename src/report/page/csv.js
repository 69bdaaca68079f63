// Saving a list for a spreadsheet.

/**
 * A spreadsheet takes text that starts like a formula for one, even in quotes.
 * @param {string|number|null|undefined} value
 */
function csvCell(value) {
    if (typeof value !== 'string')
        return String(value ?? '');
    const text = visible(value).replace(/^(?=\s*[=+\-@]|\t)/, '\'');
    return `"${text.replaceAll('"', '""')}"`;
}

/**
 * @param {string} name
 * @param {(string|number|null|undefined)[][]} rows
 */
function saveCsv(name, rows) {
    const lines = rows.map(row => row.map(csvCell).join(',') + '\r\n');
    const href = URL.createObjectURL(new Blob(lines, {type: 'text/csv'}));
    element('a', {href, download: `${name.toLowerCase().replaceAll(' ', '-')}.csv`}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
}
