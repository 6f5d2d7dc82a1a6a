/* The decoder of edge/expert.py in C; Leafcast's docs/formats.md defines the bytes.
 *
 * A section has one function, which checks it as it reads. leafcast_open runs each once, and
 * leafcast_predict runs them again, so that nothing but their addresses is kept in RAM.
 */
#include "leafcast.h"

#include <stdbool.h>
#include <string.h>

#if LEAFCAST_EXACT
#include <math.h>
typedef char needs_64_bit_doubles[sizeof(double) == 8 ? 1 : -1];
#endif
typedef char needs_32_bit_floats[sizeof(float) == 4 ? 1 : -1];
typedef char needs_shifts_that_keep_the_sign[-3 >> 1 == -2 ? 1 : -1];

/* For size, compilers call even the smallest functions; the kernel's loop cannot afford that. */
#ifdef __GNUC__
#define INLINED static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#else
#define INLINED static inline
#define APART static
#endif

enum { CELL = 1, COVARIATES, FIELDS, INTERVAL, WEEK, LEVEL, YEAR, HOLIDAYS, TERMS, SQUARE };
enum { VERSION = 2, HEAD_BYTES = 4, CRC_BYTES = 4, FIRST_OPTIONAL_TAG = 128 };
enum { NON_NEGATIVE = 1, EXACT = 4 };
enum { DAY_MINUTES = 1440, WEEK_MINUTES = 10080 };
#define MOST_DAYS INT32_C(2000000)
#define MOST_E6 INT32_C(540000000)
#define MOST_32 INT32_C(2147483647)

/* Integers. Products and sums of 64 bits wrap, which only damaged bytes can make them do. */

INLINED int32_t magnitude(int32_t value) { return value < 0 ? -value : value; }

INLINED int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

INLINED int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

INLINED int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

APART int64_t times_shifted(int64_t a, int32_t b, int shift) { return times(a, b) >> shift; }

static int32_t clamped(int64_t value, int32_t reach)
{
    return value > reach ? reach : value < -reach ? -reach : (int32_t)value;
}

/* Divisions round down, and their divisors are positive. */
APART int32_t quotient(int32_t value, int32_t divisor)
{
    uint32_t sign = value < 0 ? ~UINT32_C(0) : 0;
    return (int32_t)((((uint32_t)value ^ sign) / (uint32_t)divisor) ^ sign);
}

APART int32_t modulo(int32_t value, int32_t divisor)
{
    return value - quotient(value, divisor) * divisor;
}

/* a * b / divisor, bit by bit: a compiler's 64-bit division is ten times the size. */
APART int64_t times_divided(int64_t a, int32_t b, int32_t divisor)
{
    int64_t product = times(a, b), sign = product >> 63;
    uint64_t bits = (uint64_t)(product ^ sign);
    uint32_t rest = 0;
    int left = 64;
    for (; left && !(bits >> 56); left -= 8) bits <<= 8;
    for (; left; left--) {
        rest = rest << 1 | (uint32_t)(bits >> 63);
        bits <<= 1;
        if (rest >= (uint32_t)divisor) {
            rest -= (uint32_t)divisor;
            bits |= 1;
        }
    }
    return (int64_t)bits ^ sign;
}

/* Reals: the bits of a float, worked on as integers. This is a fraction of the size of a
 * compiler's routines, gives the same bits on every processor, and never an infinity or a NaN. */

typedef uint32_t real;
#define REAL_SIGN UINT32_C(0x80000000)
#define REAL_ONE UINT32_C(0x3F800000)
#define REAL_INFINITY UINT32_C(0x7F800000)

/* value * 2^exponent */
APART real real_of(int64_t value, int exponent)
{
    real sign = value < 0 ? REAL_SIGN : 0;
    uint64_t wide = sign ? 0 - (uint64_t)value : (uint64_t)value;
    uint32_t bits;
    for (; wide >> 32; exponent += 4) wide >>= 4;
    bits = (uint32_t)wide;
    if (!bits) return 0;
    for (; !(bits >> 31); exponent--) bits <<= 1;
    exponent += 157; /* the leading bit adds one more */
    if (exponent < 0) return 0;
    if (exponent > 252) return sign | (REAL_INFINITY - 1);
    return sign | (((uint32_t)exponent << 23) + (((bits >> 7) + 1) >> 1));
}

/* A real is a whole number of 30 bits, times 2 to this power. */
static int exponent_of(real value)
{
    int stored = (int)(value >> 23 & 255);
    return (stored ? stored : 1) - 156;
}

/* value / 2^exponent, for an exponent no lower than its own. */
APART int32_t in_steps(real value, int exponent)
{
    int shift = exponent - exponent_of(value);
    uint32_t bits = (value & UINT32_C(0x7FFFFF)) << 6;
    if (value & REAL_INFINITY) bits |= UINT32_C(1) << 29;
    bits = shift < 32 ? bits >> shift : 0;
    return value & REAL_SIGN ? -(int32_t)bits : (int32_t)bits;
}

APART int shared_exponent(real a, real b) { return exponent_of(a << 1 > b << 1 ? a : b); }

APART bool is_less(real a, real b)
{
    int exponent = shared_exponent(a, b);
    return in_steps(a, exponent) < in_steps(b, exponent);
}

static real least(real a, real b) { return is_less(b, a) ? b : a; }

static real greatest(real a, real b) { return is_less(a, b) ? b : a; }

INLINED real not_negative(real value) { return value & REAL_SIGN ? 0 : value; }

APART real add(real a, real b)
{
    int exponent = shared_exponent(a, b);
    return real_of(in_steps(a, exponent) + in_steps(b, exponent), exponent);
}

INLINED real subtract(real a, real b) { return add(a, b ^ REAL_SIGN); }

APART real multiply(real a, real b)
{
    int of_a = exponent_of(a), of_b = exponent_of(b);
    return real_of(times_shifted(in_steps(a, of_a), in_steps(b, of_b), 28), of_a + of_b + 28);
}

/* The square root of value, under 2^62, times 2^exponent. */
APART real root_of(uint64_t value, int exponent)
{
    uint32_t root = 0, rest = 0;
    int i;
    for (i = 0; i < 29; i++) {
        rest = rest << 2 | ((uint32_t)(value >> 60) & 3);
        value <<= 2;
        root <<= 1;
        if (rest > 2 * root) rest -= 2 * root++ + 1;
    }
    return real_of(root, exponent + 2);
}

APART real square_root(real value)
{
    int exponent = exponent_of(value);
    exponent += exponent & 1;
    return root_of((uint64_t)in_steps(not_negative(value), exponent) << 32, exponent / 2 - 16);
}

APART real in_quadrature(real a, real b)
{
    int exponent = shared_exponent(a, b);
    int32_t x = in_steps(a, exponent), y = in_steps(b, exponent);
    return root_of((uint64_t)(times_shifted(x, x, 0) + times_shifted(y, y, 0)), exponent);
}

/* 2^(steps / 2^24) - 1, by the series of the exponential for the fraction. */
APART real growth(int32_t steps)
{
    const int32_t one = INT32_C(1) << 29, ln_2 = INT32_C(372130559);
    int32_t x = (int32_t)times_shifted(steps & INT32_C(0xFFFFFF), ln_2, 24), power = one, i;
    for (i = 9; i; i--) power = one + quotient((int32_t)times_shifted(power, x, 29), i);
    return subtract(real_of(power, (int)(steps >> 24) - 29), REAL_ONE);
}

/* Bytes */

#ifdef __AVR__
#define BYTE(at) ((int32_t)pgm_read_byte(at))
#define WORD(at) ((int32_t)pgm_read_word(at))
#else
#define BYTE(at) ((int32_t)*(at))
#define WORD(at) ((int32_t)*(at))
#endif

INLINED int32_t u16_at(const uint8_t *at) { return BYTE(at) | BYTE(at + 1) << 8; }

static int32_t i16_at(const uint8_t *at) { return (u16_at(at) ^ 32768) - 32768; }

APART uint32_t u32_at(const uint8_t *at)
{
    return (uint32_t)u16_at(at) | (uint32_t)u16_at(at + 2) << 16;
}

/* After a failure, numbers are the lowest allowed, and what `take` gives must not be read. */
typedef struct {
    const uint8_t *at, *end;
    leafcast_status status;
} reader;

APART void require(reader *in, bool holds, leafcast_status otherwise)
{
    if (holds || in->status) return;
    in->status = otherwise;
    in->at = in->end;
}

APART const uint8_t *take(reader *in, int32_t size)
{
    const uint8_t *start = in->at;
    if ((uint32_t)size <= (size_t)(in->end - start)) in->at += size;
    else require(in, false, LEAFCAST_DAMAGED);
    return start;
}

APART void skip_integers(reader *in, int32_t count)
{
    const uint8_t *at = in->at, *start = at;
    while (count > 0 && at != in->end && at - start < 10) {
        if (BYTE(at++) < 128) {
            start = at;
            count--;
        }
    }
    in->at = at;
    if (count > 0) require(in, false, LEAFCAST_DAMAGED);
}

APART int64_t integer(reader *in)
{
    const uint8_t *start = in->at, *at;
    uint64_t bits = 0;
    skip_integers(in, 1);
    if (in->status) return 0;
    for (at = in->at; at != start; bits = bits << 7 | (uint32_t)(BYTE(--at) & 127)) {
        if (bits >> 57) require(in, false, LEAFCAST_OUT_OF_RANGE);
    }
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

APART int32_t between(reader *in, int32_t lowest, int32_t highest)
{
    int64_t wide = integer(in);
    int32_t value = (int32_t)wide;
    if (value == wide && lowest <= value && value <= highest) return value;
    require(in, false, LEAFCAST_OUT_OF_RANGE);
    return lowest;
}

APART int32_t within(reader *in, int32_t reach) { return between(in, -reach, reach); }

APART int32_t any_32(reader *in) { return within(in, MOST_32); }

APART int32_t positive(reader *in) { return between(in, 1, MOST_32); }

/* Low enough that twice the product of two of them fits. */
APART int32_t count_of(reader *in) { return between(in, 0, 32767); }

/* Names */

#define CRC_START UINT32_C(0xFFFFFFFF)
#define KEY_MASK UINT32_C(0x3FFFFFFF)

APART uint32_t crc_with(uint32_t crc, int32_t byte)
{
    int bit;
    crc ^= (uint32_t)byte;
    for (bit = 8; bit; bit--) crc = crc & 1 ? crc >> 1 ^ UINT32_C(0xEDB88320) : crc >> 1;
    return crc;
}

/* Of the text without ASCII's white space at its ends; 0 if that leaves nothing. */
APART uint32_t crc_of_name(const char *text, bool lowers)
{
    uint32_t crc = CRC_START, trimmed = CRC_START;
    bool has_begun = false;
    for (; text && *text; text++) {
        int32_t letter = (unsigned char)*text;
        bool is_space = letter == ' ' || (letter >= '\t' && letter <= '\r');
        if (lowers && letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
        if (!is_space) has_begun = true;
        if (has_begun) crc = crc_with(crc, letter);
        if (!is_space) trimmed = crc;
    }
    return ~trimmed;
}

APART uint32_t crc_with_decimal(uint32_t crc, int32_t value)
{
    uint8_t digits[10];
    int count = 0;
    if (value < 0) crc = crc_with(crc, '-');
    value = magnitude(value);
    do {
        int32_t tens = quotient(value, 10);
        digits[count++] = (uint8_t)('0' + value - 10 * tens);
        value = tens;
    } while (value);
    while (count) crc = crc_with(crc, digits[--count]);
    return crc;
}

/* The last place of a name's key among `count`, or `count`. */
APART int32_t place_of(const uint8_t *keys, int32_t count, uint32_t crc)
{
    int32_t i = count;
    while (i--) {
        if (u32_at(keys + 4 * i) == (crc & KEY_MASK)) return i;
    }
    return count;
}

/* One prediction's state */

enum { FRACTION_BITS = 14, FRACTION = (1 << FRACTION_BITS) - 1 };

typedef struct {
    int32_t level; /* a place in the covariate's tables, in 16,384ths of an entry */
    uint16_t last_entry, width;
} covariate;

typedef struct {
    int32_t minutes, stride, profile_count, knots, site_shift;
    int32_t site_count, row; /* 0 for a place with no count, else the site + 1 */
    const uint8_t *profiles, *unseen, *site_widths, *site_weights, *site_interval;
} week;

typedef struct {
    reader in;
    int32_t north, east, nearest;
    int exponent;
    int32_t covariate_count;
    int32_t street_widening; /* in 32nds */
    int32_t day, span, rest, rest_day;
    real variance, widening;
    const leafcast_query *query;
    const leafcast_expert *expert;
    int64_t terms, shift;
    week weekly;
    covariate covariates[LEAFCAST_MAX_COVARIATES];
} work;

APART void begin(work *w, const leafcast_expert *expert, const leafcast_query *query)
{
    memset(w, 0, sizeof *w);
    w->expert = expert;
    w->query = query;
    w->street_widening = 32;
    w->widening = REAL_ONE;
}

/* Moves to a section, if the expert has it. */
APART bool enter(work *w, int tag)
{
    const uint8_t *start = w->expert->sections[tag - 1];
    if (!start || w->in.status) return false;
    w->in.at = start;
    return true;
}

/* The cell */

/* Whether it holds the position, which `north` and `east` then measure from its reference. */
APART bool read_cell(work *w, int32_t lat_e6, int32_t lon_e6)
{
    reader *in = &w->in;
    int32_t edges;
    bool holds = lat_e6 >= -MOST_E6 && lat_e6 <= MOST_E6 && lon_e6 >= -MOST_E6 && lon_e6 <= MOST_E6;
    if (!holds) return false;
    w->north = lat_e6 - within(in, MOST_E6);
    w->east = lon_e6 - within(in, MOST_E6);
    if (lon_e6 < within(in, 360) * INT32_C(1000000)) w->east += INT32_C(360000000);
    for (edges = count_of(in); edges && !in->status; edges--) {
        int64_t side = times_shifted(integer(in), w->north, 0);
        side = plus(side, times_shifted(integer(in), w->east, 0));
        if (plus(side, integer(in)) < 0) holds = false;
    }
    return holds;
}

/* Covariates */

enum { NUMERIC = 1, MAY_BE_OMITTED = 2, SPELLINGS = 6, MOST_YES_OR_NO_CLASSES = 4 };

/* The keys of yes, Yes, True, true, TRUE and 1; then of no, No, False, false, FALSE and 0. */
static const uint8_t yes_and_no[2][4 * SPELLINGS] LEAFCAST_FLASH = {
    {0xA9, 0x35, 0xE7, 0x35, 0x49, 0x73, 0xAA, 0x0D, 0xB3, 0xE3, 0xCE, 0x1D,
     0x8D, 0x4C, 0xFC, 0x3D, 0x39, 0xA1, 0x69, 0x0B, 0xB7, 0xEF, 0xDC, 0x03},
    {0x1F, 0x28, 0xAA, 0x27, 0xBD, 0x0C, 0x2E, 0x32, 0x34, 0x47, 0x0C, 0x2A,
     0x30, 0x68, 0xCD, 0x2B, 0x80, 0xAA, 0x99, 0x1C, 0x21, 0xDF, 0xDB, 0x34},
};

static int32_t class_entry(const uint8_t *keys, int32_t count, const char *name)
{
    uint32_t crc = crc_of_name(name, false);
    int32_t entry = place_of(keys, count, crc), side, i;
    if (entry < count || count > MOST_YES_OR_NO_CLASSES) return entry;
    for (side = 0; side < 2; side++) {
        if (place_of(yes_and_no[side], SPELLINGS, crc) == SPELLINGS) continue;
        for (i = 0; i < SPELLINGS; i++) {
            int32_t other = place_of(keys, count, u32_at(yes_and_no[side] + 4 * i));
            if (other < entry) entry = other;
        }
    }
    return entry;
}

static int32_t number_level(const uint8_t *knots, int32_t count, real number)
{
    int32_t i;
    number = greatest(number, u32_at(knots));
    for (i = 0; i < count - 1; i++) {
        real from = u32_at(knots + 4 * i), until = u32_at(knots + 4 * i + 4);
        if (is_less(number, until)) {
            int exponent = shared_exponent(from, until);
            int32_t start = in_steps(from, exponent);
            int32_t share = (int32_t)times_divided(in_steps(number, exponent) - start, FRACTION + 1,
                                                   in_steps(until, exponent) - start);
            return (i << FRACTION_BITS) + share;
        }
    }
    return i << FRACTION_BITS;
}

APART int32_t short_at_level(const uint8_t *table, int32_t level)
{
    const uint8_t *at = table + 2 * (level >> FRACTION_BITS);
    int32_t entry = u16_at(at), fraction = level & FRACTION;
    return fraction ? entry + ((u16_at(at + 2) - entry) * fraction >> FRACTION_BITS) : entry;
}

/* Whether the query's values suit them. */
APART bool read_covariates(work *w)
{
    reader *in = &w->in;
    int32_t i;
    bool suits;
    w->exponent = (int)within(in, 100);
    w->covariate_count = between(in, 0, LEAFCAST_MAX_COVARIATES);
    suits = w->query->covariate_count <= (size_t)w->covariate_count;
    for (i = 0; i < w->covariate_count; i++) {
        covariate *own = &w->covariates[i];
        int32_t kind = any_32(in), count = count_of(in), level = count << FRACTION_BITS;
        const uint8_t *entries = take(in, 6 * count + 2);
        const char *name = NULL;
        real number = ~UINT32_C(0); /* a NaN, which is a missing value */
        bool is_number;
        if (in->status) break;
        if ((size_t)i < w->query->covariate_count) {
            const leafcast_value *value = &w->query->covariates[i];
            if (value->is_number) memcpy(&number, &value->number, sizeof number);
            else name = value->name;
        } else if (!(kind & MAY_BE_OMITTED)) {
            suits = false;
        }
        is_number = (number & ~REAL_SIGN) <= REAL_INFINITY;
        if (kind & NUMERIC && count) {
            if (name && *name) suits = false;
            if (is_number) level = number_level(entries, count, number);
        } else {
            if (is_number) suits = false;
            level = class_entry(entries, count, name) << FRACTION_BITS;
        }
        own->level = level;
        own->last_entry = (uint16_t)count;
        own->width = (uint16_t)short_at_level(entries + 4 * count, level);
    }
    return suits;
}

/* Terms: what a street, or two covariates together, add to the first field */

APART void read_terms(work *w)
{
    const uint32_t first_street = UINT32_C(1) << 16, streets = (UINT32_C(1) << 24) - first_street;
    reader *in = &w->in;
    const uint8_t *widening = take(in, 1), *term;
    int32_t shift = between(in, 0, 23), count = count_of(in), total = 0, start = 0, i;
    uint32_t street = crc_of_name(w->query->street, true);
    uint8_t is_asked[32] = {0}; /* a bit for each entry, counted through all the tables */
    term = take(in, 4 * count);
    if (in->status) return;
    if (street) street = first_street + street % streets;
    for (i = 0; i < w->covariate_count; i++) {
        int32_t entry = start + ((w->covariates[i].level + FRACTION / 2 + 1) >> FRACTION_BITS);
        if (entry < 256) is_asked[entry >> 3] |= (uint8_t)(1 << (entry & 7));
        start += (int32_t)w->covariates[i].last_entry + 1;
    }
    w->street_widening = BYTE(widening);
    for (; term != in->at; term += 4) {
        int32_t second = BYTE(term), first = BYTE(term + 1), high = BYTE(term + 2);
        if (high) {
            if ((uint32_t)(high << 16 | first << 8 | second) != street) continue;
            w->street_widening = 32;
        } else if (first >= second || !(is_asked[first >> 3] >> (first & 7) &
                                        is_asked[second >> 3] >> (second & 7) & 1)) {
            continue;
        }
        total += (BYTE(term + 3) ^ 128) - 128;
    }
    w->terms = times_shifted(total, INT32_C(1) << shift, 0);
}

/* Fields */

enum { TABLE_SIZE = 512, SUM_SHIFT = 12, GAIN_BITS = 12, CHECK_SLACK = 8 };
enum { CHECK_X = 37, CHECK_Y = -91, CHECK_TAG = 1 };
#define BIAS INT32_C(32768)
#define QUERY_REACH INT32_C(49151)
#define FAR_AWAY INT32_C(131072)

/* About 32767 * exp(-i / 64): the values of edge/kernel/table.py. */
static const uint16_t kernel_table[TABLE_SIZE] LEAFCAST_FLASH = {
    32767, 32258, 31758, 31266, 30781, 30303, 29833, 29371, 28915, 28467, 28025, 27591, 27163,
    26741, 26327, 25918, 25516, 25121, 24731, 24347, 23970, 23598, 23232, 22872, 22517, 22168,
    21824, 21485, 21152, 20824, 20501, 20183, 19870, 19562, 19258, 18959, 18665, 18376, 18091,
    17810, 17534, 17262, 16994, 16730, 16471, 16215, 15964, 15716, 15472, 15232, 14996, 14763,
    14534, 14309, 14087, 13868, 13653, 13441, 13233, 13027, 12825, 12626, 12430, 12237, 12047,
    11860, 11676, 11495, 11317, 11141, 10968, 10798, 10631, 10466, 10303, 10143, 9986, 9831, 9678,
    9528, 9380, 9235, 9091, 8950, 8811, 8674, 8540, 8407, 8277, 8148, 8022, 7897, 7775, 7654, 7535,
    7418, 7303, 7189, 7078, 6968, 6860, 6753, 6648, 6545, 6443, 6343, 6245, 6148, 6052, 5958, 5866,
    5775, 5685, 5597, 5510, 5424, 5340, 5257, 5175, 5095, 5016, 4938, 4861, 4785, 4711, 4638, 4566,
    4495, 4425, 4356, 4289, 4222, 4156, 4092, 4028, 3965, 3904, 3843, 3783, 3724, 3667, 3610, 3553,
    3498, 3444, 3390, 3337, 3286, 3234, 3184, 3135, 3086, 3038, 2990, 2944, 2898, 2853, 2809, 2765,
    2722, 2679, 2638, 2597, 2556, 2516, 2477, 2439, 2401, 2363, 2326, 2290, 2255, 2219, 2185, 2151,
    2117, 2084, 2052, 2020, 1988, 1957, 1927, 1897, 1867, 1838, 1809, 1781, 1753, 1726, 1699, 1673,
    1646, 1621, 1595, 1571, 1546, 1522, 1498, 1475, 1452, 1429, 1407, 1385, 1363, 1342, 1321, 1300,
    1280, 1260, 1240, 1221, 1202, 1183, 1164, 1146, 1128, 1110, 1093, 1076, 1059, 1042, 1026, 1010,
    994, 979, 963, 948, 933, 919, 904, 890, 876, 862, 849, 835, 822, 809, 797, 784, 772, 760, 748,
    736, 724, 713, 702, 691, 680, 669, 658, 648, 638, 628, 618, 608, 599, 589, 580, 571, 562, 553,
    544, 535, 527, 519, 510, 502, 494, 486, 479, 471, 464, 456, 449, 442, 435, 428, 421, 414, 408,
    401, 395, 389, 382, 376, 370, 364, 359, 353, 347, 342, 336, 331, 325, 320, 315, 310, 305, 300,
    295, 291, 286, 281, 277, 272, 268, 264, 259, 255, 251, 247, 243, 239, 235, 231, 227, 224, 220,
    217, 213, 210, 206, 203, 199, 196, 193, 190, 187, 184, 181, 178, 175, 172, 169, 166, 163, 161,
    158, 155, 153, 150, 148, 145, 143, 140, 138, 136, 133, 131, 129, 127, 125, 123, 121, 118, 116,
    114, 113, 111, 109, 107, 105, 103, 101, 100, 98, 96, 95, 93, 91, 90, 88, 87, 85, 84, 82, 81, 79,
    78, 76, 75, 74, 72, 71, 70, 69, 67, 66, 65, 64, 63, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51,
    50, 49, 48, 47, 46, 45, 44, 44, 43, 42, 41, 40, 39, 39, 38, 37, 36, 36, 35, 34, 33, 33, 32, 31,
    31, 30, 29, 29, 28, 28, 27, 26, 26, 25, 25, 24, 24, 23, 22, 22, 21, 21, 20, 20, 19, 19, 19, 18,
    18, 17, 17, 16, 16, 15, 15, 15, 14, 14, 13, 13, 13, 12, 12, 12, 11, 11, 10, 10, 10, 9, 9, 9, 9,
    8, 8, 8, 7, 7, 7, 6, 6, 6, 6, 5, 5, 5, 5, 4, 4, 4, 4, 3, 3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 1,
    1, 0, 0, 0, 0,
};

/* The kernel sum over one group's points, before its shift. */
APART int64_t group_sum(const uint8_t *point, const uint8_t *end, const uint8_t *shape, int32_t x,
                        int32_t y)
{
    int32_t a = BYTE(shape) - 128, b = BYTE(shape + 1) - 128, u_shift = BYTE(shape + 2);
    int32_t c = BYTE(shape + 3) - 128, d = BYTE(shape + 4) - 128, v_shift = BYTE(shape + 5);
    int64_t total = 0;
    if (u_shift > 31) u_shift = 31;
    if (v_shift > 31) v_shift = 31;
    for (; point != end; point += 6) {
        int32_t dx = x - u16_at(point), dy = y - u16_at(point + 2);
        int32_t u = magnitude(a * dx + b * dy) >> u_shift, v, steps;
        if (u >= TABLE_SIZE) continue;
        v = magnitude(c * dx + d * dy) >> v_shift;
        steps = u > v ? u : v;
        u = (3 * steps + 4 * (u + v)) >> 3;
        if (u > steps) steps = u;
        if (steps < TABLE_SIZE) total += (u16_at(point + 4) - BIAS) * WORD(kernel_table + steps);
    }
    return total;
}

APART int32_t group_nearest(const uint8_t *point, const uint8_t *end, int32_t x, int32_t y,
                            int32_t nearest)
{
    for (; point != end; point += 6) {
        int32_t distance = magnitude(x - u16_at(point));
        if (distance >= nearest) continue;
        distance += magnitude(y - u16_at(point + 2));
        if (distance < nearest) nearest = distance;
    }
    return nearest;
}

/* Reads shapes, groups and points. Lowers `nearest`, unless that is 0. */
APART int64_t read_support(work *w, int32_t x, int32_t y, int32_t tag)
{
    reader *in = &w->in;
    int32_t shape_count = count_of(in), count;
    const uint8_t *shapes = take(in, 6 * shape_count), *group;
    int64_t total = 0;
    count = count_of(in);
    x += BIAS;
    y += BIAS;
    for (group = take(in, 3 * count); count && !in->status; count--, group += 3) {
        const uint8_t *points = take(in, 6 * BYTE(group + 2));
        require(in, BYTE(group) < shape_count && BYTE(group + 2), LEAFCAST_DAMAGED);
        if (in->status || (BYTE(group + 1) && BYTE(group + 1) != tag)) continue;
        total += group_sum(points, in->at, shapes + 6 * BYTE(group), x, y);
        if (w->nearest) w->nearest = group_nearest(points, in->at, x, y, w->nearest);
    }
    return total >> SUM_SHIFT;
}

APART int64_t integer_at_level(reader *in, const covariate *own)
{
    int32_t index = own->level >> FRACTION_BITS, fraction = own->level & FRACTION;
    int64_t entry;
    skip_integers(in, index);
    entry = integer(in);
    if (fraction) {
        entry = plus(entry, times_shifted(minus(integer(in), entry), fraction, FRACTION_BITS));
        index++;
    }
    skip_integers(in, own->last_entry - index);
    return entry;
}

#if LEAFCAST_EXACT
enum { RBF, MATERN_12, MATERN_32, MATERN_52, EXACT_BITS = 16 };

static double double_at(const uint8_t *at)
{
    uint64_t bits = (uint64_t)u32_at(at + 4) << 32 | u32_at(at);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double float_at(const uint8_t *at)
{
    uint32_t bits = u32_at(at);
    float value;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

static double correlation(int32_t kernel, double r)
{
    if (kernel == RBF) return exp(-0.5 * r * r);
    if (kernel == MATERN_12) return exp(-r);
    r *= sqrt(kernel == MATERN_32 ? 3.0 : 5.0);
    return (kernel == MATERN_32 ? 1 + r : 1 + r + r * r / 3) * exp(-r);
}

/* Its value has EXACT_BITS more than a unit. */
static int64_t read_exact_field(work *w, bool checks)
{
    reader *in = &w->in;
    int32_t kernel = between(in, RBF, MATERN_52), step = positive(in), count = count_of(in);
    const uint8_t *head = take(in, 24), *point = take(in, 16 * count), *check = take(in, 8);
    double north_scale, east_scale, total = 0, nearest = (double)FAR_AWAY * step;
    if (in->status) return 0;
    north_scale = double_at(head);
    east_scale = double_at(head + 8);
    require(in, north_scale > 0 && east_scale > 0 && north_scale + east_scale < 1e3,
            LEAFCAST_DAMAGED);
    for (; point != check; point += 16) {
        double dy = (checks ? 0.0 : (double)w->north) - (int32_t)u32_at(point);
        double dx = (checks ? 0.0 : (double)w->east) - (int32_t)u32_at(point + 4);
        if (fabs(dx) + fabs(dy) < nearest) nearest = fabs(dx) + fabs(dy);
        dy *= north_scale;
        dx *= east_scale;
        total += double_at(point + 8) * correlation(kernel, sqrt(dy * dy + dx * dx));
    }
    total += double_at(head + 16);
    if (checks) {
        require(in, fabs(total - float_at(check)) <= float_at(check + 4), LEAFCAST_FAILED_CHECK);
    }
    w->nearest = (int32_t)(nearest / step);
    total *= (double)(INT32_C(1) << EXACT_BITS);
    require(in, fabs(total) < 9e18, LEAFCAST_OUT_OF_RANGE);
    return in->status ? 0 : (int64_t)total;
}
#endif

/* Its value in units; or, if it `checks`, only whether it gives the sum that it records. */
APART int64_t read_field(work *w, bool checks)
{
    reader *in = &w->in;
    int32_t x, y, shift, tagged, gain, i;
    int64_t centre, standard, total;
    const uint8_t *check;
#if LEAFCAST_EXACT
    if (w->expert->flags & EXACT) return read_exact_field(w, checks);
#endif
    y = clamped(quotient(w->north, positive(in)), QUERY_REACH);
    x = clamped(quotient(w->east, positive(in)), QUERY_REACH);
    centre = integer(in);
    gain = any_32(in);
    standard = plus(integer(in), w->terms);
    shift = between(in, 0, 31);
    tagged = between(in, -1, w->covariate_count - 1);
    for (i = 0; i < w->covariate_count; i++) {
        standard = plus(standard, integer_at_level(in, &w->covariates[i]));
    }
    for (i = 0; i < w->covariate_count; i++) {
        gain = (int32_t)times_shifted(integer_at_level(in, &w->covariates[i]), gain, GAIN_BITS);
    }
    i = tagged < 0 ? 0 : (w->covariates[tagged].level >> FRACTION_BITS) + 1;
    total = checks ? read_support(w, CHECK_X, CHECK_Y, CHECK_TAG) : read_support(w, x, y, i);
    check = take(in, 4);
    if (checks && !in->status) {
        int64_t miss = total - (int32_t)u32_at(check);
        require(in, (miss < 0 ? -miss : miss) >> shift <= CHECK_SLACK, LEAFCAST_FAILED_CHECK);
    }
    return plus(centre, times_shifted(plus(standard, total >> shift), gain, GAIN_BITS));
}

/* The way back from a field of square roots. */
APART int64_t read_square(reader *in, int64_t root)
{
    int64_t lowest = integer(in), square;
    int32_t factor = any_32(in);
    if (root < lowest) root = lowest;
    square = times(root, root); /* taken in halves, as the product may pass 64 bits */
    square = times_shifted(square >> 32, factor, 0) + times_shifted((uint32_t)square, factor, 32);
    return plus(square, integer(in));
}

/* The interval */

enum { SPREAD_BYTES = 20, BOUNDS_BYTES = 12, UNSEEN_WIDENING = 4 };

/* From the distance to the nearest support point, the covariates and the street. */
APART int64_t width_at(const work *w, int32_t nearest)
{
    const uint8_t *spread = w->expert->sections[INTERVAL - 1];
    int32_t from = 0, until = 4, i;
    int64_t width;
    for (; nearest > until; spread += 2) {
        from = until;
        until = until < FAR_AWAY / 2 ? 4 * until : FAR_AWAY;
    }
    i = u16_at(spread);
    width = i + times_divided(u16_at(spread + 2) - i, nearest - from, until - from);
    for (i = 0; i < w->covariate_count; i++) width = times_shifted(width, w->covariates[i].width, 8);
    return times_shifted(width, w->street_widening, 5);
}

/* The week */

APART void read_week(work *w)
{
    reader *in = &w->in;
    week *own = &w->weekly;
    const leafcast_query *query = w->query;
    const uint8_t *keys;
    int32_t by_position, size, site;
    uint32_t crc;
    own->minutes = between(in, 1, WEEK_MINUTES);
    own->stride = between(in, 1, WEEK_MINUTES);
    own->knots = quotient(WEEK_MINUTES, own->minutes * own->stride);
    own->profile_count = count_of(in);
    by_position = any_32(in);
    own->site_shift = between(in, 0, 30);
    own->site_count = count_of(in);
    own->profiles = take(in, own->knots * own->profile_count);
    size = count_of(in);
    require(in, own->knots && (!size || size == (own->knots + 7) >> 3), LEAFCAST_DAMAGED);
    if (size) own->unseen = take(in, size);
    keys = take(in, 4 * own->site_count);
    own->site_widths = take(in, 2 * own->site_count);
    own->site_weights = take(in, 2 * own->site_count * own->profile_count);
    own->site_interval = take(in, BOUNDS_BYTES);
    if (in->status || !(by_position || query->site)) return;
    if (by_position) {
        crc = crc_with(crc_with_decimal(CRC_START, query->lat_e6), ',');
        crc = ~crc_with_decimal(crc, query->lon_e6);
    } else {
        crc = crc_of_name(query->site, false);
    }
    site = place_of(keys, own->site_count, crc);
    if (site < own->site_count) own->row = site + 1;
}

/* A minute of the week: the two knots around it, and the weighted profiles at each. */
typedef struct {
    int64_t sums[2];
    const uint8_t *knots[2];
    int32_t part;
} moment;

APART void find_moment(moment *at, const week *own, int32_t minute)
{
    /* In half intervals, counted from the middle of the first knot. */
    int32_t place = 2 * quotient(minute, own->minutes) + 1 - own->stride, i;
    int32_t knot = quotient(place, 2 * own->stride);
    at->part = place - knot * 2 * own->stride;
    for (i = 0; i < 2; i++) {
        at->sums[i] = 0;
        at->knots[i] = own->profiles + modulo(knot + i, own->knots) * own->profile_count;
    }
}

APART void add_profile(moment *at, int64_t weight)
{
    int i;
    for (i = 0; i < 2; i++) {
        at->sums[i] = plus(at->sums[i], times_shifted(weight, BYTE(at->knots[i]++) - 128, 0));
    }
}

APART int64_t value_at(const moment *at, const week *own)
{
    int64_t before = at->sums[0] >> 7;
    return plus(before, times_divided((at->sums[1] >> 7) - before, at->part, 2 * own->stride));
}

/* The day. A shift of 256 doubles the value, or adds the level's span to it. */

enum { SHIFT_ONE = 256, MOST_SHIFT = 15 * SHIFT_ONE, PRESENT_DAYS = 4, DOUBTS = 6 };

/* value * 2^(shift / 256), to 0.02% */
APART int64_t scaled(int64_t value, int32_t shift)
{
    int32_t part = shift & (SHIFT_ONE - 1);
    int32_t factor = 65536 + (part * (45600 + (part * (14816 + 20 * part) >> 8)) >> 8);
    return times_shifted(value, factor, (int)(16 - (shift >> 8)));
}

APART int32_t faded(const uint8_t *stored, int32_t days, int32_t half_life)
{
    int32_t shift = i16_at(stored), fading = quotient(days * SHIFT_ONE, half_life);
    int32_t size = (int32_t)scaled(magnitude(shift), -clamped(fading, 16 * SHIFT_ONE));
    return shift > 0 ? size : -size;
}

APART void read_level(work *w)
{
    static const uint16_t doubt_days[DOUBTS] LEAFCAST_FLASH = {7, 30, 90, 365, 3650, 36500};
    reader *in = &w->in;
    int32_t last_day = within(in, MOST_DAYS), slow, fast, doubts[DOUBTS], away, from, i;
    const uint8_t *row;
    int64_t before, after;
    w->span = any_32(in);
    slow = positive(in);
    fast = positive(in);
    for (i = 0; i < DOUBTS; i++) doubts[i] = within(in, INT32_C(1) << 20);
    row = take(in, 6 * w->weekly.site_count + 6);
    if (in->status) return;
    row += 6 * w->weekly.row;
    w->day = w->query->day == LEAFCAST_NOT_GIVEN ? last_day + PRESENT_DAYS : w->query->day;
    away = w->day - last_day;
    w->shift = faded(row, magnitude(away), slow) + faded(row + 2, magnitude(away), fast);
    away = magnitude(clamped(away + i16_at(row + 4), WORD(doubt_days + DOUBTS - 1)));
    for (i = 1; away > WORD(doubt_days + i); i++) continue;
    from = WORD(doubt_days + i - 1);
    before = times_shifted(doubts[i - 1], doubts[i - 1], 0);
    after = times_shifted(doubts[i], doubts[i], 0);
    w->variance = real_of(
        times_divided(away > from ? away - from : 0, INT32_C(1) << 30, WORD(doubt_days + i) - from),
        -30);
    w->variance = add(real_of(before, 0), multiply(w->variance, real_of(after - before, 0)));
}

enum { YEAR_KNOTS = 52, WIDTH_KNOTS = 13, FOUR_YEARS = 1461 };

/* In parts of FOUR_YEARS. */
APART int32_t curve_at(const uint8_t *knots, int32_t count, int32_t day)
{
    int32_t place = modulo(4 * day, FOUR_YEARS) * count, knot = quotient(place, FOUR_YEARS);
    int32_t part = place - knot * FOUR_YEARS, next = knot + 1 < count ? knot + 1 : 0;
    return BYTE(knots + knot) * (FOUR_YEARS - part) + BYTE(knots + next) * part;
}

APART void read_year(work *w)
{
    reader *in = &w->in, curves;
    int32_t count = count_of(in), i;
    const uint8_t *weights, *widths;
    int64_t total = 0;
    curves = *in;
    for (i = 0; i < count && !in->status; i++) {
        any_32(in);
        take(in, YEAR_KNOTS);
    }
    weights = take(in, count * (w->weekly.site_count + 1));
    widths = take(in, WIDTH_KNOTS);
    if (in->status) return;
    for (weights += count * w->weekly.row; count; count--) {
        int32_t step = any_32(&curves);
        int32_t height = curve_at(take(&curves, YEAR_KNOTS), YEAR_KNOTS, w->day);
        height -= INT32_C(128) * FOUR_YEARS;
        total = plus(total, times_shifted(step, height * (BYTE(weights++) - 128), 0));
    }
    w->shift += times_divided(total, 1, INT32_C(16) * 32 * FOUR_YEARS);
    w->widening = real_of(
        times_divided(curve_at(widths, WIDTH_KNOTS, w->day), INT32_C(1) << 20, FOUR_YEARS), -25);
}

enum { ORDINARY, BEFORE, AFTER, BRIDGE, LONG_WEEKEND, FIRST_LISTED, HOLIDAY = 128, THURSDAY = 3 };

APART bool is_weekend(const work *w, int32_t day)
{
    return modulo(w->rest_day - day - THURSDAY, 7) < 2;
}

/* `listed` holds pairs: the days since the entry before, and a kind. */
static int32_t kind_of_day(const work *w, const uint8_t *kinds, const uint8_t *listed, int32_t start)
{
    int32_t day = w->day, kind = ORDINARY;
    bool before = false, after = false;
    for (; listed != w->in.at && (start += BYTE(listed)) <= day + 2; listed += 2) {
        int32_t own = BYTE(listed + 1), flags = BYTE(kinds + 4 * own), gap = magnitude(start - day);
        if (!(flags & HOLIDAY)) {
            if (start <= day && gap < flags) kind = own;
        } else if (!gap) {
            return own;
        } else if (gap > 2 || is_weekend(w, start)) {
            continue;
        } else if (is_weekend(w, day)) {
            if (!kind && (gap == 1 || is_weekend(w, (start + day) >> 1))) kind = LONG_WEEKEND;
        } else if (gap == 1) {
            if (start > day) before = true;
            else after = true;
        }
    }
    if (kind || !(before || after)) return kind;
    if ((before && after) || is_weekend(w, before ? day - 1 : day + 1)) return BRIDGE;
    return before ? BEFORE : AFTER;
}

APART void read_holidays(work *w, bool checks)
{
    reader *in = &w->in;
    int32_t first_day = within(in, MOST_DAYS), kind_bytes, size, doubt;
    const uint8_t *kinds, *listed, *kind;
    w->rest_day = between(in, 0, 6);
    kinds = take(in, kind_bytes = count_of(in));
    listed = take(in, size = count_of(in));
    require(in, kind_bytes >= 4 * FIRST_LISTED && !(size & 1), LEAFCAST_DAMAGED);
    for (; checks && size && !in->status; size -= 2) {
        require(in, BYTE(listed + size - 1) < kind_bytes >> 2, LEAFCAST_DAMAGED);
    }
    if (in->status || w->query->day == LEAFCAST_NOT_GIVEN) return;
    kind = kinds + 4 * kind_of_day(w, kinds, listed, first_day);
    w->rest = quotient(BYTE(kind + 1) * SHIFT_ONE, 255);
    w->shift += 4 * (BYTE(kind + 2) - 128);
    doubt = 2 * BYTE(kind + 3);
    w->variance = add(w->variance, real_of(doubt * doubt, 0));
}

/* Predicting */

/* The next field's value. Only the first has terms, and sets the interval's `width`. */
APART int64_t next_field(work *w, int64_t *width)
{
    int64_t value;
    w->nearest = width ? FAR_AWAY : 0;
    value = read_field(w, false);
    w->terms = 0;
    if (width) *width = width_at(w, w->nearest);
    return value;
}

/* With a known site's weights, or else with the values of so many fields. */
APART int64_t value_in_time(work *w, int32_t fields, int64_t *width)
{
    const week *own = &w->weekly;
    int32_t minute = w->query->minute_of_week, i;
    moment usual, at_rest;
    int64_t value;
    find_moment(&usual, own, minute);
    find_moment(&at_rest, own, w->rest_day * DAY_MINUTES + modulo(minute, DAY_MINUTES));
    if (own->row) *width = u16_at(own->site_widths + 2 * (own->row - 1));
    for (i = 0; i < (own->row ? own->profile_count : fields); i++) {
        if (own->row) {
            value = i16_at(own->site_weights + 2 * ((own->row - 1) * own->profile_count + i));
            value = times_shifted(value, INT32_C(1) << own->site_shift, 0);
        } else {
            value = next_field(w, i ? NULL : width);
        }
        add_profile(&usual, value);
        if (w->rest) add_profile(&at_rest, value);
    }
    i = modulo(quotient(minute, own->minutes * own->stride), own->knots);
    if (own->unseen && BYTE(own->unseen + (i >> 3)) >> (i & 7) & 1) {
        *width = times(*width, UNSEEN_WIDENING);
    }
    value = value_at(&usual, own);
    if (w->rest) value = plus(value, times_shifted(minus(value_at(&at_rest, own), value), w->rest, 8));
    i = clamped(w->shift, MOST_SHIFT);
    return w->span ? plus(value, times_shifted(i, w->span, 8)) : scaled(value, i);
}

/* How far the doubt of the day's shift reaches from the mean, for 90%. `side` is -1 or 1. */
APART real doubt_of(const work *w, real mean, int32_t side)
{
    const real z90_in_256ths = UINT32_C(0x3BD28F5C), most_doublings = UINT32_C(0x427C0000);
    real reach = multiply(square_root(w->variance), z90_in_256ths);
    if (w->span) return multiply(reach, real_of(w->span, w->exponent));
    return multiply(not_negative(mean), growth(side * in_steps(least(reach, most_doublings), -24)));
}

APART void write_answer(const work *w, real mean, real width, leafcast_answer *answer)
{
    const uint8_t *const *sections = w->expert->sections;
    const uint8_t *bounds =
        w->weekly.row ? w->weekly.site_interval : sections[INTERVAL - 1] + SPREAD_BYTES;
    bool is_root = sections[SQUARE - 1] != NULL;
    bool stops_at_zero = w->expert->flags & NON_NEGATIVE;
    real middle, size, below, above, lower, upper;
    if (stops_at_zero) mean = not_negative(mean);
    middle = is_root ? square_root(mean) : mean;
    size = multiply(width, add(REAL_ONE, multiply(u32_at(bounds), not_negative(middle))));
    below = multiply(u32_at(bounds + 4), size);
    above = multiply(u32_at(bounds + 8), size);
    if (sections[LEVEL - 1]) {
        below = in_quadrature(below, doubt_of(w, mean, -1));
        above = in_quadrature(above, doubt_of(w, mean, 1));
    }
    lower = subtract(middle, below);
    upper = add(middle, above);
    if (stops_at_zero || is_root) lower = not_negative(lower);
    if (is_root) {
        lower = least(multiply(lower, lower), mean);
        upper = greatest(multiply(upper, upper), mean);
    }
    memcpy(&answer->mean, &mean, sizeof mean);
    memcpy(&answer->lower, &lower, sizeof lower);
    memcpy(&answer->upper, &upper, sizeof upper);
}

leafcast_status leafcast_predict(const leafcast_expert *expert, const leafcast_query *query,
                                 leafcast_answer *answer)
{
    work w;
    int64_t value, width = 0;
    int32_t fields;
    bool has_time;
    begin(&w, expert, query);
    w.in.end = expert->end;
    if (!expert->end) return LEAFCAST_NOT_OPEN;
    enter(&w, CELL);
    if (!read_cell(&w, query->lat_e6, query->lon_e6)) return LEAFCAST_OUTSIDE;
    enter(&w, COVARIATES);
    if (!read_covariates(&w)) return LEAFCAST_BAD_COVARIATES;
    has_time = enter(&w, WEEK);
    if (has_time) {
        int32_t day = query->day == LEAFCAST_NOT_GIVEN ? 0 : query->day;
        if ((uint32_t)query->minute_of_week >= WEEK_MINUTES || magnitude(day) > MOST_DAYS) {
            return LEAFCAST_BAD_TIME;
        }
        read_week(&w);
    }
    if (enter(&w, LEVEL)) read_level(&w);
    if (enter(&w, YEAR)) read_year(&w);
    if (enter(&w, HOLIDAYS)) read_holidays(&w, false);
    if (enter(&w, TERMS)) read_terms(&w);
    if (!enter(&w, FIELDS)) return w.in.status;
    fields = count_of(&w.in);
    value = has_time ? value_in_time(&w, fields, &width) : next_field(&w, &width);
    if (enter(&w, SQUARE)) value = read_square(&w.in, value);
#if LEAFCAST_EXACT
    if (expert->flags & EXACT) w.exponent -= EXACT_BITS;
#endif
    if (w.in.status) return w.in.status;
    write_answer(&w, real_of(value, w.exponent), multiply(real_of(width, 0), w.widening), answer);
    return LEAFCAST_OK;
}

/* Opening */

/* Returns the number of fields, if this is their section. */
static int32_t check_section(work *w, int32_t tag)
{
    const uint8_t *const *sections = w->expert->sections;
    reader *in = &w->in;
    bool is_exact = w->expert->flags & EXACT;
    int32_t fields = 0, i;
    if (tag == CELL) {
        read_cell(w, 0, 0);
    } else if (tag == COVARIATES) {
        read_covariates(w);
    } else if (tag == FIELDS) {
        require(in, LEAFCAST_EXACT || !is_exact, LEAFCAST_NEEDS_EXACT);
        fields = count_of(in);
        for (i = 0; i < fields && !in->status; i++) read_field(w, true);
    } else if (tag == INTERVAL) {
        take(in, SPREAD_BYTES + BOUNDS_BYTES);
    } else if (tag == WEEK) {
        require(in, !is_exact, LEAFCAST_OUT_OF_RANGE);
        read_week(w);
    } else if (tag == LEVEL && sections[WEEK - 1]) {
        read_level(w);
    } else if (tag == YEAR && sections[LEVEL - 1]) {
        read_year(w);
    } else if (tag == HOLIDAYS && sections[LEVEL - 1]) {
        read_holidays(w, true);
    } else if (tag == TERMS) {
        read_terms(w);
    } else if (tag == SQUARE && !sections[WEEK - 1] && !is_exact) {
        read_square(in, 0);
    } else {
        require(in, false, LEAFCAST_UNKNOWN_VERSION);
    }
    return fields;
}

/* Whether the bytes start as an expert does. The reader is then on the first section. */
APART bool read_head(reader *in, const uint8_t *bytes, size_t size)
{
    if (!bytes || size < HEAD_BYTES + CRC_BYTES || u16_at(bytes) != ('L' | 'X' << 8)) return false;
    in->at = bytes + HEAD_BYTES;
    in->end = bytes + size - CRC_BYTES;
    in->status = LEAFCAST_OK;
    return true;
}

leafcast_status leafcast_open(leafcast_expert *expert, const uint8_t *bytes, size_t size)
{
    const leafcast_query nowhere = leafcast_at(0, 0);
    work w;
    reader *in = &w.in;
    const uint8_t *at;
    uint32_t crc = CRC_START;
    int32_t version, tag = 0, fields = 0;
    memset(expert, 0, sizeof *expert);
    begin(&w, expert, &nowhere);
    if (!read_head(in, bytes, size)) return LEAFCAST_NOT_AN_EXPERT;
    for (at = bytes; at != in->end; at++) crc = crc_with(crc, BYTE(at));
    if (~crc != u32_at(at)) return LEAFCAST_DAMAGED;
    version = BYTE(bytes + 2);
    if (version < 1 || version > VERSION) return LEAFCAST_UNKNOWN_VERSION;
    expert->flags = (uint8_t)BYTE(bytes + 3);
    w.weekly.profile_count = 1;
    while (in->at != in->end) {
        int32_t before = tag++, length = 0;
        if (version > 1) { /* version 1 has the first sections, with no tags or sizes */
            tag = BYTE(in->at++);
            length = between(in, 0, MOST_32);
        }
        require(in, before < INTERVAL ? tag == before + 1 : tag > before, LEAFCAST_DAMAGED);
        if (in->status) break;
        at = in->at;
        if (tag >= FIRST_OPTIONAL_TAG) take(in, length);
        else fields += check_section(&w, tag);
        if (tag <= SQUARE) expert->sections[tag - 1] = at;
        require(in, version == 1 || in->at - at == length, LEAFCAST_DAMAGED);
    }
    require(in, tag >= INTERVAL && fields && fields <= w.weekly.profile_count, LEAFCAST_DAMAGED);
    if (!in->status) expert->end = in->end;
    return in->status;
}

const leafcast_stored *leafcast_find(const leafcast_stored *experts, size_t count, int32_t lat_e6,
                                     int32_t lon_e6)
{
    work w;
    for (; count; count--, experts++) {
        if (!read_head(&w.in, experts->bytes, experts->size)) continue;
        if (BYTE(experts->bytes + 2) > 1) {
            take(&w.in, 1);
            skip_integers(&w.in, 1);
        }
        if (read_cell(&w, lat_e6, lon_e6) && !w.in.status) return experts;
    }
    return NULL;
}
