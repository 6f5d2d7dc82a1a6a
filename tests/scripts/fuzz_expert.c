/* Mends an input's CRC, opens it and predicts from it. The CRC that it had seeds the queries.
 *
 * With -DLIBFUZZER it is a target for libFuzzer. Else it reads inputs, each after a u32 size, and
 * prints the status of each and how many predictions it gave.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "leafcast.h"

static uint32_t state;
static int predictions;

static uint32_t draw(void) { return (state = state * 1664525u + 1013904223u) >> 8; }

static int32_t near(uint32_t centre, int bits)
{
    return (int32_t)(centre + (draw() << 8 ^ draw()) % (1u << bits) - (1u << bits >> 1));
}

static uint32_t crc_of(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ~0u;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        crc = crc >> 1 ^ ((crc ^ (uint32_t)bytes[bit / 8] >> bit % 8) & 1) * 0xEDB88320u;
    }
    return ~crc;
}

static uint32_t next_integer(const uint8_t **at)
{
    uint32_t bits = 0;
    for (int shift = 0;; shift += 7) {
        uint32_t byte = *(*at)++;
        if (shift < 32) bits |= (byte & 127) << shift;
        if (byte < 128) return bits >> 1 ^ -(bits & 1);
    }
}

static leafcast_status ask(const leafcast_expert *expert, const leafcast_query *query)
{
    leafcast_answer answer;
    leafcast_status status = leafcast_predict(expert, query, &answer);
    if (status == LEAFCAST_OK) {
        if (!isfinite(answer.mean) || !isfinite(answer.lower) || !isfinite(answer.upper)) abort();
        predictions++;
    }
    return status;
}

static void ask_around(const leafcast_expert *expert, uint32_t lat_e6, uint32_t lon_e6)
{
    static const char *const names[] = {"primary", "True", "no", "", " S0001", "S0003", "Avenue 2"};
    leafcast_value values[LEAFCAST_MAX_COVARIATES] = {LEAFCAST_MISSING};
    int bits = (int)(draw() % 4 ? draw() % 14 : draw() % 32);
    leafcast_query query = leafcast_at(near(lat_e6, bits), near(lon_e6, bits));
    query.minute_of_week = (int32_t)(draw() % 10090);
    if (draw() % 4) query.day = near(20600, draw() % 4 ? 10 : 23);
    query.site = names[draw() % 7];
    query.street = names[draw() % 7];
    query.covariates = values;
    while (ask(expert, &query) == LEAFCAST_BAD_COVARIATES &&
           query.covariate_count < LEAFCAST_MAX_COVARIATES) {
        query.covariate_count++;
    }
    for (size_t i = 0; i < query.covariate_count; i++) {
        uint32_t any = draw() << 8 ^ draw();
        values[i] = (leafcast_value)LEAFCAST_NUMBER(draw() % 500 / 100.0);
        if (draw() % 4 == 0) memcpy(&values[i].number, &any, sizeof any);
        if (ask(expert, &query) != LEAFCAST_BAD_COVARIATES) continue;
        values[i] = (leafcast_value)LEAFCAST_CLASS(names[draw() % 7]);
        ask(expert, &query);
    }
}

/* `bytes` fills its allocation, so that the sanitizer sees a read past either end. */
static leafcast_status try_input(uint8_t *bytes, size_t size)
{
    leafcast_stored stored = {bytes, size, 0};
    leafcast_expert expert;
    leafcast_status status;
    if (size >= 4) {
        uint32_t crc = crc_of(bytes, size - 4);
        memcpy(&state, bytes + size - 4, 4);
        memcpy(bytes + size - 4, &crc, 4);
    }
    predictions = 0;
    leafcast_find(&stored, 1, near(0, 28), near(0, 29));
    status = leafcast_open(&expert, bytes, size);
    if (status == LEAFCAST_OK) {
        const uint8_t *at = bytes + (bytes[2] == 1 ? 4 : 5);
        if (bytes[2] > 1) next_integer(&at);
        uint32_t lat_e6 = next_integer(&at), lon_e6 = next_integer(&at);
        for (int i = 0; i < 4; i++) ask_around(&expert, lat_e6, lon_e6);
    }
    return status;
}

#ifdef LIBFUZZER
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = malloc(size);
    try_input(memcpy(bytes, data, size), size);
    free(bytes);
    return 0;
}
#else
int main(void)
{
    uint32_t size;
    while (fread(&size, 4, 1, stdin)) {
        uint8_t *bytes = malloc(size);
        if (fread(bytes, 1, size, stdin) != size) return 1;
        leafcast_status status = try_input(bytes, size);
        printf("%d %d\n", status, predictions);
        free(bytes);
    }
    return 0;
}
#endif
