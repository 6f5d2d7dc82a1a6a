/* Predicts from Leafcast's experts, where their bytes lie. C99, no heap, no global state. */
#ifndef LEAFCAST_H
#define LEAFCAST_H

#include <stddef.h>
#include <stdint.h>

/* 1 also reads the exact fields of `train --paper`, which need 64-bit doubles and libm. */
#ifndef LEAFCAST_EXACT
#define LEAFCAST_EXACT 0
#endif

/* An AVR reads its flash with other instructions, so there an expert's array must have this. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define LEAFCAST_FLASH PROGMEM
#else
#define LEAFCAST_FLASH
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define LEAFCAST_MAX_COVARIATES 8
#define LEAFCAST_NOT_GIVEN (-2147483647L - 1)

typedef enum {
    LEAFCAST_OK = 0,
    /* From leafcast_open */
    LEAFCAST_NOT_AN_EXPERT = 1,
    LEAFCAST_DAMAGED = 2,         /* or cut short */
    LEAFCAST_UNKNOWN_VERSION = 3, /* intact, but for a later library */
    LEAFCAST_OUT_OF_RANGE = 4,    /* it holds a number that training never writes */
    LEAFCAST_FAILED_CHECK = 5,    /* its sum at a fixed place is not the one that it records */
    LEAFCAST_NEEDS_EXACT = 6,     /* build with LEAFCAST_EXACT 1 */
    /* From leafcast_predict */
    LEAFCAST_NOT_OPEN = 7,
    LEAFCAST_OUTSIDE = 8,        /* of this expert's cell */
    LEAFCAST_BAD_COVARIATES = 9, /* too few, too many, or a name and a number mixed up */
    LEAFCAST_BAD_TIME = 10       /* no minute from 0 to 10,079, or a day past +-2,000,000 */
} leafcast_status;

/* A covariate's value. Initialise it with one of the three macros. */
typedef struct {
    const char *name;
    float number;
    uint8_t is_number;
} leafcast_value;

#define LEAFCAST_CLASS(name) {(name), 0.0f, 0}
#define LEAFCAST_NUMBER(number) {NULL, (float)(number), 1}
#define LEAFCAST_MISSING {NULL, 0.0f, 0}

/* Start from leafcast_at. Text is UTF-8. What an expert has no use for is ignored. */
typedef struct {
    int32_t lat_e6, lon_e6;           /* millionths of a degree */
    int32_t minute_of_week;           /* local, from Monday 0:00 */
    int32_t day;                      /* local, since 1970; else an ordinary day after the counts */
    const char *street, *site;        /* or NULL */
    const leafcast_value *covariates; /* in the model's order */
    size_t covariate_count;
} leafcast_query;

/* The bounds are those of the 90% interval. */
typedef struct {
    float mean, lower, upper;
} leafcast_answer;

/* An entry of the list in leafcast_experts.h. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t leaf;
} leafcast_stored;

/* An open expert. It points into the bytes, which must outlive it. Its members are private. */
typedef struct {
    uint8_t flags;
    const uint8_t *sections[10], *end;
} leafcast_expert;

static inline leafcast_query leafcast_at(int32_t lat_e6, int32_t lon_e6)
{
    leafcast_query query = {0, 0, LEAFCAST_NOT_GIVEN, LEAFCAST_NOT_GIVEN, NULL, NULL, NULL, 0};
    query.lat_e6 = lat_e6;
    query.lon_e6 = lon_e6;
    return query;
}

/* The first of `count` experts whose cell holds the position, or NULL. It is yet to be opened. */
const leafcast_stored *leafcast_find(const leafcast_stored *experts, size_t count, int32_t lat_e6,
                                     int32_t lon_e6);

/* Checks all the bytes, which may lie at any address. */
leafcast_status leafcast_open(leafcast_expert *expert, const uint8_t *bytes, size_t size);

/* Writes `answer` only with LEAFCAST_OK. Several threads may ask one expert at once. */
leafcast_status leafcast_predict(const leafcast_expert *expert, const leafcast_query *query,
                                 leafcast_answer *answer);

#ifdef __cplusplus
}
#endif

#endif
