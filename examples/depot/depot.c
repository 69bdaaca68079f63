/* A parcel depot, simulated event by event. It wastes time in six ways, each of which hides the
 * next, and no compiler can remove any of them. FIXED says how many are put right; the output is
 * the same at every stage. docs/tutorial-pausing.md finds them in turn. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef FIXED
#define FIXED 0
#endif

enum { BELTS = 256, ON_THE_FLOOR = 128, HOPS = 4, NAME_SIZE = 16 };

typedef struct Belt {
    struct Belt *next;
    char name[NAME_SIZE];
    long seconds, carried;
} Belt;

typedef struct {
    long time, parcel;
    int hop;
    char remarks[32 * 1024];
} Event;

typedef struct {
    long order;
    Event *event;
} Entry;

static Belt belts[BELTS];
static Entry agenda[ON_THE_FLOOR];
static size_t waiting;
static FILE *journal;

static void *checked(void *made, const char *what)
{
    if (!made) {
        perror(what);
        exit(1);
    }
    return made;
}

static long read_seconds(const char *name)
{
    FILE *table = checked(fopen("belts.txt", "r"), "belts.txt");
    char listed[NAME_SIZE], seconds[NAME_SIZE] = "0";

    while (fscanf(table, "%15s %15s", listed, seconds) == 2 && strcmp(listed, name) != 0)
        continue;
    fclose(table);
    return strtol(seconds, NULL, 10);
}

static long ride_seconds(const Belt *belt)
{
    if (FIXED >= 1)
        return belt->seconds;
    return read_seconds(belt->name);
}

static int latest_first(const void *left, const void *right)
{
    long a = ((const Entry *)left)->order, b = ((const Entry *)right)->order;

    return (a < b) - (a > b);
}

static void heap_add(Entry entry)
{
    size_t at = waiting++;

    for (; at && entry.order < agenda[(at - 1) / 2].order; at = (at - 1) / 2)
        agenda[at] = agenda[(at - 1) / 2];
    agenda[at] = entry;
}

static Event *heap_take(void)
{
    Event *first = agenda[0].event;
    size_t at = 0;

    waiting--;
    for (size_t child = 1; child < waiting; at = child, child = 2 * at + 1) {
        child += agenda[child + 1].order < agenda[child].order;
        if (agenda[waiting].order <= agenda[child].order)
            break;
        agenda[at] = agenda[child];
    }
    agenda[at] = agenda[waiting];
    return first;
}

static void schedule(Event *event)
{
    Entry entry = {event->time << 32 | event->parcel, event};

    if (FIXED >= 3) {
        heap_add(entry);
        return;
    }
    agenda[waiting++] = entry;
    qsort(agenda, waiting, sizeof *agenda, latest_first);
}

static Event *next_event(void)
{
    return FIXED >= 3 ? heap_take() : agenda[--waiting].event;
}

static Belt *nth_belt(int n)
{
    Belt *belt = belts;

    while (n--)
        belt = belt->next;
    return belt;
}

static Belt *belt_named(const char *name)
{
    Belt *belt = belts;

    for (int i = 1; strcmp(belt->name, name) != 0; i++)
        belt = FIXED >= 2 ? belt->next : nth_belt(i);
    return belt;
}

static Belt *next_belt(const Event *event)
{
    int number = (int)((uint32_t)(event->parcel * HOPS + event->hop) * 2654435761U >> 16) % BELTS;
    char name[NAME_SIZE];

    if (FIXED >= 6)
        return &belts[number];
    snprintf(name, sizeof name, "belt-%d", number);
    return belt_named(name);
}

static Event *follow_up(Event *done, long time, long parcel, int hop)
{
    Event *event = FIXED >= 4 && done ? done : checked(calloc(1, sizeof *event), "event");

    if (event != done)
        free(done);
    event->time = time;
    event->parcel = parcel;
    event->hop = hop;
    return event;
}

static void note_delivery(const Event *event)
{
    if (FIXED >= 5)
        return;
    fprintf(journal, "%ld: parcel %ld delivered\n", event->time, event->parcel);
    fflush(journal);
}

static long simulate(long parcels)
{
    long arrived = 0, now = 0;

    while (arrived < parcels && arrived < ON_THE_FLOOR)
        schedule(follow_up(NULL, 0, arrived++, 0));
    while (waiting) {
        Event *event = next_event();

        now = event->time;
        if (event->hop < HOPS) {
            Belt *belt = next_belt(event);

            belt->carried++;
            schedule(follow_up(event, now + ride_seconds(belt), event->parcel, event->hop + 1));
            continue;
        }
        note_delivery(event);
        if (arrived < parcels)
            schedule(follow_up(event, now, arrived++, 0));
        else
            free(event);
    }
    return now;
}

static void load_belts(void)
{
    FILE *table = checked(fopen("belts.txt", "r"), "belts.txt");
    char seconds[NAME_SIZE];

    for (int i = 0; i < BELTS && fscanf(table, "%15s %15s", belts[i].name, seconds) == 2; i++) {
        belts[i].next = &belts[(i + 1) % BELTS];
        belts[i].seconds = strtol(seconds, NULL, 10);
    }
    fclose(table);
}

int main(int argc, char **argv)
{
    long parcels = argc > 1 ? strtol(argv[1], NULL, 10) : 10000;

    load_belts();
    journal = checked(fopen("depot.log", "w"), "depot.log");

    long seconds = simulate(parcels);
    printf("%ld parcels in %ld seconds; belt-0 carried %ld\n", parcels, seconds, belts[0].carried);
    return fclose(journal) != 0;
}
