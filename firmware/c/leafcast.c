/* The decoder of edge/expert/decoder.py in C; Leafcast's docs/formats.md defines the bytes.
 *
 * A section has one function, which checks it as it reads. leafcast_open runs each once, and
 * leafcast_predict runs them again, so that nothing but their addresses is kept in RAM.
 */
#include "leafcast.h"

#include <stdbool.h>

#if LEAFCAST_EXACT
#include <math.h>
#include <string.h>
typedef char needs_64_bit_doubles[sizeof(double) == 8 ? 1 : -1];
#endif
typedef char needs_32_bit_floats[sizeof(float) == 4 ? 1 : -1];
typedef char needs_shifts_that_keep_the_sign[-3 >> 1 == -2 ? 1 : -1];

/* Unguided, gcc calls tiny functions in the kernel's loop and copies larger ones elsewhere. */
#ifdef __GNUC__
#define INLINED static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#else
#define INLINED static inline
#define APART static
#endif

/* Reads from flash. */
#ifdef __AVR__
#define BYTE(at) ((int32_t)pgm_read_byte(at))
#define WORD(at) ((int32_t)pgm_read_word(at))
#define LONG(at) ((int32_t)pgm_read_dword(at))
#else
#define BYTE(at) ((int32_t)*(at))
#define WORD BYTE
#define LONG BYTE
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

INLINED int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

APART int64_t times_shifted(int64_t a, int32_t b, int shift) { return times(a, b) >> shift; }

APART int32_t part_of(int32_t a, int32_t b, int shift)
{
    return (int32_t)times_shifted(a, b, shift);
}

APART int32_t clamped(int32_t value, int32_t reach)
{
    return value > reach ? reach : value < -reach ? -reach : value;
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
typedef union {
    float number;
    real bits;
} either;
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
    for (; !(bits >> 26); exponent -= 6) bits <<= 6;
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
    return real_of(part_of(in_steps(a, of_a), in_steps(b, of_b), 30), of_a + of_b + 30);
}

APART real squared(real value) { return multiply(value, value); }

APART real ratio(int32_t value, int32_t divisor)
{
    return real_of(times_divided(value, INT32_C(1) << 28, divisor), -28);
}

/* The square root of value, times 2^exponent. */
APART real root_of(uint32_t value, int exponent)
{
    uint32_t root = 0, rest = 0;
    int left;
    for (left = 26; left; left--) {
        rest = rest << 2 | value >> 30;
        value <<= 2;
        root <<= 1;
        if (rest > 2 * root) rest -= 2 * root++ + 1;
    }
    return real_of(root, exponent - 10);
}

APART real square_root(real value)
{
    int exponent = exponent_of(value);
    exponent += exponent & 1;
    return root_of((uint32_t)in_steps(not_negative(value), exponent), exponent >> 1);
}

APART real in_quadrature(real a, real b)
{
    int exponent = shared_exponent(a, b);
    int32_t x = in_steps(a, exponent), y = in_steps(b, exponent);
    return root_of((uint32_t)(part_of(x, x, 30) + part_of(y, y, 30)), exponent + 15);
}

/* 2^(steps / 2^24) - 1, by Taylor's series around the nearest whole power. */
APART real growth(int32_t steps)
{
    /* ln(2)^n / n! in parts of 2^24, from n = 6 down */
    static const int32_t series[7] LEAFCAST_FLASH = {
        2584, 22370, 161365, 931204, 4030332, 11629080, 16777216,
    };
    int32_t whole = (steps + (INT32_C(1) << 23)) >> 24, power = 0;
    int i;
    steps -= whole * (INT32_C(1) << 24);
    for (i = 0; i < 7; i++) power = part_of(power, steps, 24) + LONG(series + i);
    return subtract(real_of(power, (int)whole - 24), REAL_ONE);
}

/* Bytes */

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

APART void refuse(reader *in, leafcast_status status)
{
    if (!in->status) in->status = status;
    in->at = in->end;
}

APART void damaged(reader *in) { refuse(in, LEAFCAST_DAMAGED); }

APART const uint8_t *take(reader *in, int32_t size)
{
    const uint8_t *start = in->at;
    if ((uint32_t)size <= (size_t)(in->end - start)) in->at += size;
    else damaged(in);
    return start;
}

APART void skip_integers(reader *in, int32_t count)
{
    const uint8_t *at = in->at, *end = in->end;
    for (; count; count--) {
        do {
            if (at == end) {
                damaged(in);
                return;
            }
        } while (BYTE(at++) > 127);
    }
    in->at = at;
}

/* An integer of any length; `integer` is faster on the short ones. */
APART int64_t long_integer(reader *in)
{
    const uint8_t *start = in->at, *at;
    uint64_t bits = 0;
    skip_integers(in, 1);
    for (at = in->at; at != start; bits = bits << 7 | (uint32_t)(BYTE(--at) & 127)) {
        if (bits >> 57 || at - start > 10) refuse(in, LEAFCAST_OUT_OF_RANGE);
    }
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

APART int64_t integer(reader *in)
{
    const uint8_t *at = in->at;
    int32_t bits;
    if (in->end - at < 3) return long_integer(in);
    bits = BYTE(at++);
    if (bits > 127) {
        bits += (BYTE(at++) - 1) * 128; /* less the flag of the byte before */
        if (bits >> 14) {
            bits += (BYTE(at++) - 1) * 16384;
            if (bits >> 21) return long_integer(in);
        }
    }
    in->at = at;
    return bits >> 1 ^ -(bits & 1);
}

APART int32_t between(reader *in, int32_t lowest, int32_t highest)
{
    int64_t wide = integer(in);
    int32_t value = (int32_t)wide;
    if (value == wide && lowest <= value && value <= highest) return value;
    refuse(in, LEAFCAST_OUT_OF_RANGE);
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
    static const uint32_t nibbles[16] LEAFCAST_FLASH = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190,
        0x6B6B51F4, 0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344,
        0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278,
        0xBDBDF21C,
    };
    crc ^= (uint32_t)byte;
    crc = crc >> 4 ^ (uint32_t)LONG(nibbles + (crc & 15));
    return crc >> 4 ^ (uint32_t)LONG(nibbles + (crc & 15));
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
    const leafcast_query *query;
    const leafcast_expert *expert;
    int32_t checks; /* it is opening the expert */
    int32_t north, east, x, y, nearest;
    uint32_t wrapped_sum, shifted_sum;
    int exponent;
    int32_t covariate_count, field_count, terms, width;
    int32_t street_widening; /* in 32nds */
    int32_t day, span, shift, rest, rest_day;
    real variance, widening;
    week weekly;
    covariate covariates[LEAFCAST_MAX_COVARIATES];
} work;

/* Not memset, which would add 166 bytes of newlib. `volatile` keeps compilers from calling it. */
APART void clear(void *start, size_t size)
{
    while (size) ((volatile unsigned char *)start)[--size] = 0;
}

APART void begin(work *w, const leafcast_expert *expert, const leafcast_query *query)
{
    w->in.status = LEAFCAST_OK;
    w->checks = w->nearest = w->field_count = w->terms = 0;
    w->weekly.row = w->span = w->shift = w->rest = w->rest_day = 0;
    w->expert = expert;
    w->query = query;
    w->street_widening = 32;
    w->widening = REAL_ONE;
}

/* The cell */

/* Whether it holds the position, which `north` and `east` then measure from its reference. */
APART bool read_cell(work *w, int32_t lat_e6, int32_t lon_e6)
{
    reader *in = &w->in;
    int32_t edges;
    bool holds = true;
    if (clamped(lat_e6, MOST_E6) != lat_e6 || clamped(lon_e6, MOST_E6) != lon_e6) return false;
    w->north = lat_e6 - within(in, MOST_E6);
    w->east = lon_e6 - within(in, MOST_E6);
    if (lon_e6 < within(in, 180) * INT32_C(1000000)) w->east += INT32_C(360000000);
    for (edges = count_of(in); edges && !in->status; edges--) {
        int64_t side = times(integer(in), w->north);
        side = plus(side, times(integer(in), w->east));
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

static int32_t short_at_level(const uint8_t *table, int32_t level)
{
    const uint8_t *at = table + 2 * (level >> FRACTION_BITS);
    int32_t entry = u16_at(at), fraction = level & FRACTION;
    return fraction ? entry + ((u16_at(at + 2) - entry) * fraction >> FRACTION_BITS) : entry;
}

static int32_t level_of(work *w, const uint8_t *entries, int32_t count, bool has_knots,
                        const char *name, real number)
{
    bool is_number = number << 1 <= REAL_INFINITY << 1;
    if (has_knots ? name && *name : is_number) refuse(&w->in, LEAFCAST_BAD_COVARIATES);
    if (!has_knots) return class_entry(entries, count, name) << FRACTION_BITS;
    return is_number ? number_level(entries, count, number) : count << FRACTION_BITS;
}

APART void read_covariates(work *w)
{
    reader *in = &w->in;
    const leafcast_value *value = w->query->covariates;
    size_t given = w->query->covariate_count;
    covariate *own = w->covariates;
    w->exponent = (int)within(in, 100);
    w->covariate_count = between(in, 0, LEAFCAST_MAX_COVARIATES);
    for (; own != w->covariates + w->covariate_count; own++) {
        int32_t kind = any_32(in), count = count_of(in);
        const uint8_t *entries = take(in, 6 * count + 2);
        const char *name = NULL;
        either number;
        number.bits = ~UINT32_C(0); /* a NaN, which is a missing value */
        if (in->status) return;
        if (given) {
            if (value->is_number) number.number = value->number;
            else name = value->name;
            given--;
            value++;
        } else if (!(kind & MAY_BE_OMITTED || w->checks)) {
            refuse(in, LEAFCAST_BAD_COVARIATES);
        }
        own->level = level_of(w, entries, count, kind & NUMERIC && count, name, number.bits);
        own->last_entry = (uint16_t)count;
        own->width = (uint16_t)short_at_level(entries + 4 * count, own->level);
    }
    if (given) refuse(in, LEAFCAST_BAD_COVARIATES);
}

/* Terms: what a street, or two covariates together, add to the first field */

APART void read_terms(work *w)
{
    const uint32_t first_street = UINT32_C(1) << 16, streets = (UINT32_C(1) << 24) - first_street;
    reader *in = &w->in;
    const uint8_t *widening = take(in, 1), *term;
    int32_t shift = between(in, 0, 23), count = count_of(in), total = 0, start = 0, i;
    uint32_t street = crc_of_name(w->query->street, true);
    uint8_t is_asked[32]; /* a bit for each entry, counted through all the tables */
    term = take(in, 4 * count);
    if (in->status) return;
    clear(is_asked, sizeof is_asked);
    if (street) street = first_street + street % streets;
    for (i = 0; i < w->covariate_count; i++) {
        int32_t entry = start + ((w->covariates[i].level + FRACTION / 2 + 1) >> FRACTION_BITS);
        if (entry < 256) is_asked[entry >> 3] = (uint8_t)(is_asked[entry >> 3] | 1 << (entry & 7));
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
    w->terms = (int32_t)((uint32_t)total << shift);
}

/* Fields */

enum { TABLE_BITS = 9, SUM_SHIFT = 12, GAIN_BITS = 12, CHECK_SLACK = 8 };
enum { CHECK_X = 37, CHECK_Y = -91, CHECK_TAG = 1 };
#define BIAS INT32_C(32768)
#define QUERY_REACH INT32_C(49151)
#define MOST_ENTRY ((INT32_C(1) << 30) - 1)
#define FAR_AWAY INT32_C(131072)

/* The table of edge/expert/kernel/table.py in half the bytes: each even entry, doubled, and a bit that
 * tells how the odd one after it is rounded. */
static const uint16_t kernel_pairs[1 << (TABLE_BITS - 1)] LEAFCAST_FLASH = {
    65535, 63516, 61563, 59666, 57830, 56050, 54327, 52655, 51032, 49463, 47941, 46464, 45034,
    43649, 42304, 41003, 39740, 38517, 37330, 36183, 35069, 33989, 32943, 31929, 30944, 29993,
    29068, 28175, 27307, 26467, 25651, 24861, 24095, 23352, 22635, 21936, 21263, 20607, 19973,
    19356, 18760, 18182, 17623, 17081, 16555, 16045, 15551, 15071, 14607, 14157, 13721, 13296,
    12886, 12491, 12105, 11732, 11370, 11021, 10681, 10350, 10033, 9723, 9422, 9133, 8851, 8579,
    8312, 8057, 7809, 7567, 7334, 7106, 6889, 6674, 6468, 6271, 6077, 5889, 5706, 5530, 5358, 5195,
    5032, 4879, 4727, 4580, 4438, 4303, 4168, 4041, 3914, 3795, 3677, 3563, 3453, 3347, 3243, 3143,
    3045, 2950, 2858, 2771, 2685, 2600, 2521, 2442, 2367, 2293, 2220, 2153, 2084, 2021, 1959, 1897,
    1839, 1781, 1724, 1670, 1618, 1568, 1521, 1473, 1426, 1383, 1339, 1296, 1257, 1216, 1178, 1142,
    1107, 1070, 1039, 1005, 972, 942, 912, 884, 857, 828, 802, 779, 753, 728, 707, 685, 663, 640,
    621, 601, 583, 562, 544, 529, 510, 495, 479, 463, 449, 435, 421, 407, 392, 380, 368, 357, 345,
    333, 323, 310, 300, 290, 280, 273, 262, 254, 246, 237, 228, 223, 215, 207, 201, 192, 187, 181,
    175, 169, 163, 157, 150, 144, 140, 134, 130, 127, 120, 116, 112, 108, 105, 101, 97, 93, 88, 87,
    83, 78, 77, 72, 71, 66, 65, 63, 58, 56, 55, 53, 51, 49, 44, 42, 40, 38, 39, 37, 35, 33, 30, 28,
    26, 27, 24, 22, 20, 21, 18, 19, 16, 14, 15, 12, 13, 10, 11, 8, 9, 6, 6, 4, 4, 2, 2, 2, 0, 0,
};

/* About 32767 * exp(-steps / 64). */
INLINED int32_t kernel_at(int32_t steps)
{
    int32_t pair = WORD(kernel_pairs + (steps >> 1)), even = pair >> 1;
    return steps & 1 ? even - ((even + 11) * 127 >> 13) - (pair & 1) : even;
}

/* The points from here to the reader's place. Two sums of 32 bits are faster than one of 64. */
APART void add_group(work *w, const uint8_t *point, const uint8_t *shape)
{
    int32_t a = BYTE(shape) - 128, b = BYTE(shape + 1) - 128, u_shift = BYTE(shape + 2);
    int32_t c = BYTE(shape + 3) - 128, d = BYTE(shape + 4) - 128, v_shift = BYTE(shape + 5);
    if (u_shift > 31) u_shift = 31;
    if (v_shift > 31) v_shift = 31;
    do {
        int32_t dx = w->x - u16_at(point), dy = w->y - u16_at(point + 2), u, v;
        if (dx < w->nearest && dx + w->nearest > 0) {
            u = magnitude(dx) + magnitude(dy);
            if (u < w->nearest) w->nearest = u;
        }
        u = magnitude(a * dx + b * dy) >> u_shift;
        if (u >> TABLE_BITS) continue;
        v = magnitude(c * dx + d * dy) >> v_shift;
        if (u < v) {
            int32_t shorter = u;
            u = v;
            v = shorter;
        }
        v = (4 * v - u) >> 3;
        if (v > 0) u += v;
        if (u >> TABLE_BITS) continue;
        v = ((BYTE(point + 5) - 128) * 256 + BYTE(point + 4)) * kernel_at(u);
        w->wrapped_sum += (uint32_t)v;
        w->shifted_sum += (uint32_t)(v >> SUM_SHIFT);
    } while ((point += 6) != w->in.at);
}

/* Reads shapes, groups and points. Returns the kernel sum, and lowers `nearest`. */
static int32_t read_support(work *w, int32_t tag)
{
    reader *in = &w->in;
    int32_t shape_count = count_of(in);
    const uint8_t *shapes = take(in, 6 * shape_count), *group = take(in, 3 * count_of(in));
    const uint8_t *end = in->at;
    uint32_t shifted_out;
    w->wrapped_sum = w->shifted_sum = 0;
    for (; !in->status && group != end; group += 3) {
        const uint8_t *points = take(in, 6 * BYTE(group + 2));
        if (BYTE(group) >= shape_count || points == in->at) damaged(in);
        if (in->status || (BYTE(group + 1) && BYTE(group + 1) != tag)) continue;
        add_group(w, points, shapes + 6 * BYTE(group));
    }
    shifted_out = w->wrapped_sum - (w->shifted_sum << SUM_SHIFT);
    return (int32_t)(w->shifted_sum + (shifted_out >> SUM_SHIFT));
}

/* From a table of varints. Opening reads them all; a prediction skips to its own. */
APART int32_t integer_at_level(work *w, const covariate *own)
{
    reader *in = &w->in;
    int32_t index = own->level >> FRACTION_BITS, fraction = own->level & FRACTION, entry;
    if (w->checks) {
        for (index = own->last_entry; index >= 0 && !in->status; index--) within(in, MOST_ENTRY);
        return 0;
    }
    skip_integers(in, index);
    entry = within(in, MOST_ENTRY);
    if (fraction) {
        entry += part_of(within(in, MOST_ENTRY) - entry, fraction, FRACTION_BITS);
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
static int64_t read_exact_field(work *w)
{
    reader *in = &w->in;
    int32_t kernel = between(in, RBF, MATERN_52), step = positive(in), count = count_of(in);
    const uint8_t *head = take(in, 24), *point = take(in, 16 * count), *check = take(in, 8);
    double north_scale, east_scale, total = 0, nearest = (double)FAR_AWAY * step;
    if (in->status) return 0;
    north_scale = double_at(head);
    east_scale = double_at(head + 8);
    if (!(north_scale > 0 && east_scale > 0 && north_scale + east_scale < 1e3)) damaged(in);
    for (; point != check; point += 16) {
        double dy = (w->checks ? 0.0 : (double)w->north) - (int32_t)u32_at(point);
        double dx = (w->checks ? 0.0 : (double)w->east) - (int32_t)u32_at(point + 4);
        if (fabs(dx) + fabs(dy) < nearest) nearest = fabs(dx) + fabs(dy);
        dy *= north_scale;
        dx *= east_scale;
        total += double_at(point + 8) * correlation(kernel, sqrt(dy * dy + dx * dx));
    }
    total += double_at(head + 16);
    if (w->checks && !(fabs(total - float_at(check)) <= float_at(check + 4))) {
        refuse(in, LEAFCAST_FAILED_CHECK);
    }
    w->nearest = (int32_t)(nearest / step);
    total *= (double)(INT32_C(1) << EXACT_BITS);
    if (!(fabs(total) < 9e18)) refuse(in, LEAFCAST_OUT_OF_RANGE);
    return in->status ? 0 : (int64_t)total;
}
#endif

/* Its value in units. On opening, it must give the sum that it records. */
APART int64_t read_field(work *w)
{
    reader *in = &w->in;
    int32_t shift, tag, gain, total, i;
    int64_t centre, standard;
    const uint8_t *check;
#if LEAFCAST_EXACT
    if (w->expert->flags & EXACT) return read_exact_field(w);
#endif
    w->y = BIAS + clamped(quotient(w->north, positive(in)), QUERY_REACH);
    w->x = BIAS + clamped(quotient(w->east, positive(in)), QUERY_REACH);
    centre = integer(in);
    gain = any_32(in);
    standard = plus(integer(in), w->terms);
    w->terms = 0; /* only the first field has them */
    shift = between(in, 0, 31);
    tag = between(in, -1, w->covariate_count - 1) + 1;
    if (tag) tag = (w->covariates[tag - 1].level >> FRACTION_BITS) + 1;
    for (i = 0; i < w->covariate_count; i++) {
        standard = plus(standard, integer_at_level(w, &w->covariates[i]));
    }
    for (i = 0; i < w->covariate_count; i++) {
        gain = part_of(integer_at_level(w, &w->covariates[i]), gain, GAIN_BITS);
    }
    if (w->checks) {
        w->x = BIAS + CHECK_X;
        w->y = BIAS + CHECK_Y;
        tag = CHECK_TAG;
    }
    total = read_support(w, tag);
    check = take(in, 4);
    if (w->checks && !in->status) {
        uint32_t miss = (uint32_t)total - u32_at(check);
        if (miss >> 31) miss = 0 - miss;
        if (miss >> shift > CHECK_SLACK) refuse(in, LEAFCAST_FAILED_CHECK);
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
APART int32_t width_at(const work *w)
{
    const uint8_t *spread = w->expert->sections[INTERVAL - 1];
    int32_t from = 0, until = 4, width, i;
    for (; w->nearest > until; spread += 2) {
        from = until;
        until = until < FAR_AWAY / 2 ? 4 * until : FAR_AWAY;
    }
    width = u16_at(spread);
    width += (int32_t)times_divided(u16_at(spread + 2) - width, w->nearest - from, until - from);
    for (i = 0; i < w->covariate_count; i++) width = part_of(width, w->covariates[i].width, 8);
    return part_of(width, w->street_widening, 5);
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
    if (!own->knots || (size && size != (own->knots + 7) >> 3)) damaged(in);
    own->unseen = size ? take(in, size) : NULL;
    keys = take(in, 4 * own->site_count);
    own->site_widths = take(in, 2 * own->site_count);
    own->site_weights = take(in, 2 * own->site_count * own->profile_count);
    own->site_interval = take(in, BOUNDS_BYTES);
    if (!w->checks && ((uint32_t)query->minute_of_week >= WEEK_MINUTES ||
                       (query->day != LEAFCAST_NOT_GIVEN && magnitude(query->day) > MOST_DAYS))) {
        refuse(in, LEAFCAST_BAD_TIME);
    }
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
    struct {
        int64_t sum;
        const uint8_t *profile;
    } sides[2];
    int32_t part;
} moment;

APART void find_moment(moment *at, const week *own, int32_t minute)
{
    /* In half intervals, counted from the middle of the first knot. */
    int32_t place = 2 * quotient(minute, own->minutes) + 1 - own->stride, i;
    int32_t knot = quotient(place, 2 * own->stride);
    at->part = place - knot * 2 * own->stride;
    for (i = 0; i < 2; i++) {
        at->sides[i].sum = 0;
        at->sides[i].profile = own->profiles + modulo(knot + i, own->knots) * own->profile_count;
    }
}

APART void add_profile(moment *at, int64_t weight)
{
    int i;
    for (i = 0; i < 2; i++) {
        int32_t height = BYTE(at->sides[i].profile++) - 128;
        at->sides[i].sum = plus(at->sides[i].sum, times(weight, height));
    }
}

APART int64_t value_at(const moment *at, const week *own)
{
    int64_t before = at->sides[0].sum >> 7;
    return plus(before, times_divided((at->sides[1].sum >> 7) - before, at->part, 2 * own->stride));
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
    real before, after, part;
    w->span = any_32(in);
    slow = positive(in);
    fast = positive(in);
    for (i = 0; i < DOUBTS; i++) doubts[i] = any_32(in);
    row = take(in, 6 * w->weekly.site_count + 6);
    if (in->status) return;
    row += 6 * w->weekly.row;
    w->day = w->query->day == LEAFCAST_NOT_GIVEN ? last_day + PRESENT_DAYS : w->query->day;
    away = w->day - last_day;
    w->shift = faded(row, magnitude(away), slow) + faded(row + 2, magnitude(away), fast);
    away = magnitude(clamped(away + i16_at(row + 4), WORD(doubt_days + DOUBTS - 1)));
    for (i = 1; away > WORD(doubt_days + i); i++) continue;
    from = WORD(doubt_days + i - 1);
    before = squared(real_of(doubts[i - 1], 0));
    after = squared(real_of(doubts[i], 0));
    part = not_negative(ratio(away - from, WORD(doubt_days + i) - from));
    w->variance = add(before, multiply(part, subtract(after, before)));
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
    reader *in = &w->in;
    int32_t count = count_of(in), i;
    const uint8_t *curves = in->at, *weights, *widths;
    int64_t total = 0;
    for (i = 0; i < count && !in->status; i++) {
        any_32(in);
        take(in, YEAR_KNOTS);
    }
    weights = take(in, count * (w->weekly.site_count + 1));
    widths = take(in, WIDTH_KNOTS);
    if (in->status || w->checks) return;
    in->at = curves;
    for (weights += count * w->weekly.row; count; count--) {
        int32_t step = any_32(in);
        int32_t height = curve_at(take(in, YEAR_KNOTS), YEAR_KNOTS, w->day);
        height -= INT32_C(128) * FOUR_YEARS;
        total = plus(total, times(step, height * (BYTE(weights++) - 128)));
    }
    w->shift += clamped((int32_t)times_divided(total >> 9, 1, FOUR_YEARS), MOST_ENTRY);
    w->widening = ratio(curve_at(widths, WIDTH_KNOTS, w->day), INT32_C(32) * FOUR_YEARS);
}

enum { ORDINARY, BEFORE, AFTER, BRIDGE, LONG_WEEKEND, FIRST_LISTED, HOLIDAY = 128, THURSDAY = 3 };

APART bool is_weekend(const work *w, int32_t day)
{
    return modulo(w->rest_day - day - THURSDAY, 7) < 2;
}

/* `listed` holds pairs: the days since the entry before, and a kind. */
static int32_t kind_of_day(const work *w, const uint8_t *kinds, const uint8_t *listed,
                           int32_t start)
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

APART void read_holidays(work *w)
{
    reader *in = &w->in;
    int32_t first_day = within(in, MOST_DAYS), kind_bytes, size, doubt;
    const uint8_t *kinds, *listed, *kind;
    w->rest_day = between(in, 0, 6);
    kinds = take(in, kind_bytes = count_of(in));
    listed = take(in, size = count_of(in));
    if (kind_bytes < 4 * FIRST_LISTED || size & 1) damaged(in);
    for (; w->checks && size && !in->status; size -= 2) {
        if (BYTE(listed + size - 1) >= kind_bytes >> 2) damaged(in);
    }
    if (in->status || w->checks || w->query->day == LEAFCAST_NOT_GIVEN) return;
    kind = kinds + 4 * kind_of_day(w, kinds, listed, first_day);
    w->rest = quotient(BYTE(kind + 1) * SHIFT_ONE, 255);
    w->shift += 4 * (BYTE(kind + 2) - 128);
    doubt = 2 * BYTE(kind + 3);
    w->variance = add(w->variance, real_of(doubt * doubt, 0));
}

/* Predicting */

/* The next field's value. The first sets the interval's width. */
APART int64_t next_field(work *w, int32_t index)
{
    int64_t value;
    w->nearest = index ? 0 : FAR_AWAY;
    value = read_field(w);
    if (!index) w->width = width_at(w);
    return value;
}

/* With a known site's weights, or else with the values of the fields. */
APART int64_t value_in_time(work *w)
{
    const week *own = &w->weekly;
    int32_t minute = w->query->minute_of_week, site = own->row - 1, i;
    moment usual, at_rest;
    int64_t value;
    find_moment(&usual, own, minute);
    find_moment(&at_rest, own, w->rest_day * DAY_MINUTES + modulo(minute, DAY_MINUTES));
    if (own->row) w->width = u16_at(own->site_widths + 2 * site);
    for (i = 0; i < (own->row ? own->profile_count : w->field_count); i++) {
        if (own->row) {
            value = i16_at(own->site_weights + 2 * (site * own->profile_count + i));
            value = times(value, INT32_C(1) << own->site_shift);
        } else {
            value = next_field(w, i);
        }
        add_profile(&usual, value);
        if (w->rest) add_profile(&at_rest, value);
    }
    i = modulo(quotient(minute, own->minutes * own->stride), own->knots);
    if (own->unseen && BYTE(own->unseen + (i >> 3)) >> (i & 7) & 1) {
        w->width = part_of(w->width, UNSEEN_WIDENING, 0);
    }
    value = value_at(&usual, own);
    if (w->rest) value += times_shifted(value_at(&at_rest, own) - value, w->rest, 8);
    i = clamped(w->shift, MOST_SHIFT);
    return w->span ? value + times_shifted(i, w->span, 8) : scaled(value, i);
}

/* How far the doubt of the day's shift reaches from the mean, for 90%. `side` is -1 or 1. */
APART real doubt_of(const work *w, real mean, real reach, int32_t side)
{
    const real most_doublings = UINT32_C(0x427C0000); /* 63 */
    if (w->span) return multiply(reach, real_of(w->span, w->exponent));
    return multiply(not_negative(mean), growth(side * in_steps(least(reach, most_doublings), -24)));
}

INLINED float float_of(real bits)
{
    either value;
    value.bits = bits;
    return value.number;
}

APART void write_answer(const work *w, real mean, leafcast_answer *answer)
{
    const uint8_t *const *sections = w->expert->sections;
    const uint8_t *bounds =
        w->weekly.row ? w->weekly.site_interval : sections[INTERVAL - 1] + SPREAD_BYTES;
    bool is_root = sections[SQUARE - 1] != NULL;
    bool stops_at_zero = w->expert->flags & NON_NEGATIVE;
    real middle, size, below, above, lower, upper;
    if (stops_at_zero) mean = not_negative(mean);
    middle = is_root ? square_root(mean) : mean;
    size = add(REAL_ONE, multiply(u32_at(bounds), not_negative(middle)));
    size = multiply(size, multiply(real_of(w->width, 0), w->widening));
    below = multiply(u32_at(bounds + 4), size);
    above = multiply(u32_at(bounds + 8), size);
    if (sections[LEVEL - 1]) {
        real reach = multiply(square_root(w->variance), UINT32_C(0x3BD28F5C)); /* 1.645 / 256 */
        below = in_quadrature(below, doubt_of(w, mean, reach, -1));
        above = in_quadrature(above, doubt_of(w, mean, reach, 1));
    }
    lower = subtract(middle, below);
    upper = add(middle, above);
    if (stops_at_zero || is_root) lower = not_negative(lower);
    if (is_root) {
        lower = least(squared(lower), mean);
        upper = greatest(squared(upper), mean);
    }
    answer->mean = float_of(mean);
    answer->lower = float_of(lower);
    answer->upper = float_of(upper);
}

APART void read_section(work *w, int32_t tag)
{
    const uint8_t *const *sections = w->expert->sections;
    reader *in = &w->in;
    bool is_exact = w->expert->flags & EXACT;
    int32_t i;
    if (tag == CELL) {
        if (!read_cell(w, w->query->lat_e6, w->query->lon_e6) && !w->checks) {
            refuse(in, LEAFCAST_OUTSIDE);
        }
    } else if (tag == COVARIATES) {
        read_covariates(w);
    } else if (tag == FIELDS) {
        if (is_exact && !LEAFCAST_EXACT) refuse(in, LEAFCAST_NEEDS_EXACT);
        w->field_count = count_of(in);
        for (i = 0; w->checks && i < w->field_count && !in->status; i++) read_field(w);
    } else if (tag == INTERVAL) {
        take(in, SPREAD_BYTES + BOUNDS_BYTES);
    } else if (tag == WEEK) {
        if (is_exact) refuse(in, LEAFCAST_OUT_OF_RANGE);
        read_week(w);
    } else if (tag == LEVEL && sections[WEEK - 1]) {
        read_level(w);
    } else if (tag == YEAR && sections[LEVEL - 1]) {
        read_year(w);
    } else if (tag == HOLIDAYS && sections[LEVEL - 1]) {
        read_holidays(w);
    } else if (tag == TERMS) {
        read_terms(w);
    } else if (tag == SQUARE && !sections[WEEK - 1] && !is_exact) {
        read_square(in, 0);
    } else {
        refuse(in, LEAFCAST_UNKNOWN_VERSION);
    }
}

leafcast_status leafcast_predict(const leafcast_expert *expert, const leafcast_query *query,
                                 leafcast_answer *answer)
{
    work w;
    int64_t value;
    int32_t tag;
    if (!expert->end) return LEAFCAST_NOT_OPEN;
    begin(&w, expert, query);
    w.in.end = expert->end;
    for (tag = CELL; tag <= TERMS; tag++) {
        if ((w.in.at = expert->sections[tag - 1]) != NULL) read_section(&w, tag);
        if (w.in.status) return w.in.status;
    }
    w.in.at = expert->sections[FIELDS - 1];
    skip_integers(&w.in, 1);
    value = expert->sections[WEEK - 1] ? value_in_time(&w) : next_field(&w, 0);
    if ((w.in.at = expert->sections[SQUARE - 1]) != NULL) value = read_square(&w.in, value);
#if LEAFCAST_EXACT
    if (expert->flags & EXACT) w.exponent -= EXACT_BITS;
#endif
    if (!w.in.status) write_answer(&w, real_of(value, w.exponent), answer);
    return w.in.status;
}

/* Opening */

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
    leafcast_query nowhere;
    work w;
    reader *in = &w.in;
    const uint8_t *at;
    uint32_t crc = CRC_START;
    int32_t version, tag = 0;
    clear(&nowhere, sizeof nowhere);
    clear(expert, sizeof *expert);
    begin(&w, expert, &nowhere);
    if (!read_head(in, bytes, size)) return LEAFCAST_NOT_AN_EXPERT;
    for (at = bytes; at != in->end; at++) crc = crc_with(crc, BYTE(at));
    if (~crc != u32_at(at)) return LEAFCAST_DAMAGED;
    version = BYTE(bytes + 2);
    if (version < 1 || version > VERSION) return LEAFCAST_UNKNOWN_VERSION;
    expert->flags = (uint8_t)BYTE(bytes + 3);
    w.checks = w.weekly.profile_count = 1;
    while (in->at != in->end) {
        int32_t before = tag++, length = 0;
        if (version > 1) { /* version 1 has the first sections, with no tags or sizes */
            tag = BYTE(in->at++);
            length = any_32(in);
        }
        if (tag <= before || (before < INTERVAL && tag != before + 1)) damaged(in);
        if (in->status) break;
        at = in->at;
        if (tag >= FIRST_OPTIONAL_TAG) take(in, length);
        else read_section(&w, tag);
        if (tag <= SQUARE) expert->sections[tag - 1] = at;
        if (version > 1 && in->at - at != length) damaged(in);
    }
    if (tag < INTERVAL || !w.field_count || w.field_count > w.weekly.profile_count) damaged(in);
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
