/* The files of report/page/, which cmake/page.cmake joins by type, in the order of their names.
 * Each array ends in a zero. */
#ifndef HONE_REPORT_PAGE_FILES_H
#define HONE_REPORT_PAGE_FILES_H

extern const unsigned char page_html[], page_css[], page_js[];

#endif
