/* Runs an exported example.c, whose main is renamed, with its output on the serial port. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdio.h>

#undef main
int example(void);

static int send(char letter, FILE *stream)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = letter;
    return 0;
}

int main(void)
{
    static FILE serial = FDEV_SETUP_STREAM(send, NULL, _FDEV_SETUP_WRITE);
    UCSR0B = _BV(TXEN0);
    stdout = &serial;
    example();
    cli(); /* sleeping with no interrupts ends the simulation */
    sleep_mode();
}
