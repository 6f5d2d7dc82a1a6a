"""`total` of viper.py in ARM's assembler, which on a Pico takes under half the time."""

from array import array

import micropython

# By byte: 0 x, 4 y, 8 tag, 12 bytes of groups left, 16 the table, 20 nearest, 24 high, 28 low,
# 32 to 52 the group's shape, 56 the next group, 60 the shapes, 64 the end of the group's points.
_WORK = array("i", [0] * 17)


# It is given the points, the groups, the shapes and _WORK.
@micropython.asm_thumb
def _add_up(r0, r1, r2, r3):
    str(r1, [r3, 56])
    str(r2, [r3, 60])
    mov(r7, 31)
    label(group)
    ldr(r4, [r3, 12])
    sub(r4, 3)
    bpl(more)
    b(done)
    label(more)
    str(r4, [r3, 12])
    ldr(r1, [r3, 56])
    mov(r5, 6)
    ldrb(r4, [r1, 2])
    mul(r4, r5)
    add(r4, r4, r0)
    ldrb(r6, [r1, 0])
    mul(r6, r5)
    ldrb(r2, [r1, 1])
    add(r1, 3)
    str(r1, [r3, 56])
    cmp(r2, 0)
    beq(shape)
    ldr(r5, [r3, 8])
    cmp(r2, r5)
    beq(shape)
    mov(r0, r4)  # of another class
    b(group)

    label(shape)
    str(r4, [r3, 64])
    ldr(r2, [r3, 60])
    add(r2, r2, r6)
    mov(r1, r3)
    mov(r6, 2)
    label(row)
    ldrb(r4, [r2, 0])
    sub(r4, 128)
    str(r4, [r1, 32])
    ldrb(r4, [r2, 1])
    sub(r4, 128)
    str(r4, [r1, 36])
    ldrb(r4, [r2, 2])
    str(r4, [r1, 40])
    add(r2, 3)
    add(r1, 12)
    sub(r6, 1)
    bne(row)

    label(point)
    ldr(r1, [r3, 0])
    ldrh(r4, [r0, 0])
    sub(r1, r1, r4)  # dx
    mov(r4, r1)
    asr(r4, r7)
    mov(r5, r1)
    eor(r5, r4)
    sub(r5, r5, r4)
    ldr(r2, [r3, 4])
    ldrh(r4, [r0, 2])
    sub(r2, r2, r4)  # dy
    bpl(north)
    sub(r5, r5, r2)
    b(distance)
    label(north)
    add(r5, r5, r2)
    label(distance)
    ldr(r4, [r3, 20])
    cmp(r5, r4)
    bge(along)
    str(r5, [r3, 20])

    label(along)
    ldr(r4, [r3, 32])
    mul(r4, r1)
    ldr(r5, [r3, 36])
    mul(r5, r2)
    add(r4, r4, r5)
    bpl(across)
    neg(r4, r4)
    label(across)
    ldr(r5, [r3, 40])
    lsr(r4, r5)  # u
    ldr(r5, [r3, 44])
    mul(r1, r5)
    ldr(r5, [r3, 48])
    mul(r2, r5)
    add(r1, r1, r2)
    bpl(order)
    neg(r1, r1)
    label(order)
    ldr(r5, [r3, 52])
    lsr(r1, r5)  # v
    cmp(r4, r1)
    bge(steps)
    mov(r2, r4)
    mov(r4, r1)
    mov(r1, r2)
    label(steps)
    add(r1, r1, r1)
    add(r1, r1, r1)
    sub(r1, r1, r4)
    bmi(weigh)
    mov(r5, 3)
    lsr(r1, r5)
    add(r4, r4, r1)

    label(weigh)
    mov(r1, r4)
    mov(r5, 9)
    lsr(r1, r5)
    bne(onward)  # beyond the table
    ldr(r1, [r3, 16])
    add(r1, r1, r4)
    add(r1, r1, r4)
    ldrh(r1, [r1, 0])
    ldrh(r2, [r0, 4])
    mul(r2, r1)
    mov(r5, 15)
    lsl(r1, r5)
    sub(r2, r2, r1)  # less the weight's bias
    ldr(r4, [r3, 28])
    add(r4, r4, r2)
    str(r4, [r3, 28])
    mov(r5, 12)
    asr(r2, r5)
    ldr(r4, [r3, 24])
    add(r4, r4, r2)
    str(r4, [r3, 24])
    label(onward)
    add(r0, 6)
    ldr(r4, [r3, 64])
    cmp(r0, r4)
    bne(point)
    b(group)
    label(done)
    mov(r0, 0)


@micropython.viper
def total(
    x: int,
    y: int,
    points: object,
    tag: int,
    shapes: object,
    groups: object,
    group_bytes: int,
    table: ptr16,
    results: ptr32,
) -> int:
    """Return the kernel sum, and put the grid steps to the nearest point in `results[7]`."""
    work = ptr32(_WORK)
    work[0] = x + 32768
    work[1] = y + 32768
    work[2] = tag
    work[3] = group_bytes
    work[4] = int(table)
    work[5] = 131072
    work[6] = work[7] = 0
    _add_up(points, groups, shapes, _WORK)
    results[7] = work[5]
    return work[6] + (work[7] - (work[6] << 12) >> 12)
