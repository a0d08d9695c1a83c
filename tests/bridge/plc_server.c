/* A PLC that cannot poll: 400 holding registers behind libmodbus. Prints each write it gets. */
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>

int main(int argc, char **argv) {
    modbus_t *context = modbus_new_tcp("127.0.0.1", atoi(argv[argc - 1]));
    modbus_mapping_t *map = modbus_mapping_new(0, 0, 400, 0);
    int listener = modbus_tcp_listen(context, 8);
    if (listener < 0) return 1;
    fd_set open;
    FD_ZERO(&open);
    FD_SET(listener, &open);
    setlinebuf(stdout);
    puts("ready");
    for (;;) {
        fd_set ready = open;
        select(FD_SETSIZE, &ready, NULL, NULL, NULL);
        for (int peer = 0; peer < FD_SETSIZE; peer++) {
            if (!FD_ISSET(peer, &ready)) continue;
            if (peer == listener) {
                int accepted = modbus_tcp_accept(context, &listener);
                if (accepted >= 0) FD_SET(accepted, &open);
                continue;
            }
            uint8_t query[MODBUS_TCP_MAX_ADU_LENGTH];
            modbus_set_socket(context, peer);
            int size = modbus_receive(context, query);
            if (size < 0) {
                close(peer);
                FD_CLR(peer, &open);
            } else if (size > 0) {
                if (query[7] == 16)
                    printf("%d %d\n", query[8] << 8 | query[9], query[10] << 8 | query[11]);
                modbus_reply(context, query, size, map);
            }
        }
    }
}
