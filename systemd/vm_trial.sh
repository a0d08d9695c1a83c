# Runs inside the computer that check_in_vm.py boots.
unit=seamwatch@camera1
site=/var/lib/seamwatch/camera1

expect() {
    deadline=$(($(date +%s) + $2))
    until eval "$3" >/dev/null 2>&1; do
        if [ "$(date +%s)" -gt $deadline ]; then
            echo "FAILED: $1"
            journalctl --no-pager -n 60
            seamwatch status
            exit 1
        fi
        sleep 10
    done
    echo "ok: $1"
}
shows() { systemctl show --value -p "$1" $unit; }
plc_reads() { seamwatch plc 127.0.0.1:502 --count 8 | grep "$1"; }
has_adapter() { ls -l /proc/"$(shows MainPID)"/fd | grep 'ttyUSB[0-9]$'; }

expect "READY is seen at boot" 600 "systemctl is-active $unit"
expect "with no model, a PLC on port 502 is told why" 300 "plc_reads 'model is missing'"
expect "it runs as its own user" 1 '[ "$(stat -c %U /proc/$(shows MainPID))" = seamwatch ]'
expect "the sandbox lets it open the adapter" 60 has_adapter
expect "udev has set the FTDI latency" 1 'grep -x 1 /sys/bus/usb-serial/devices/*/latency_timer'
adapter=$(dirname "$(grep -lx 0403 /sys/bus/usb/devices/*/idVendor)")
echo 0 > "$adapter/authorized"
expect "it lets an unplugged adapter go" 60 '! has_adapter'
echo 1 > "$adapter/authorized"
expect "and finds it again" 60 has_adapter

expect "with no restart so far" 1 '[ "$(shows NRestarts)" = 0 ]'

systemctl start seamwatch-calibrate@camera1
expect "the tool starts in its sandbox" 600 'journalctl -u seamwatch-calibrate@* | grep "tool is at"'
systemctl stop seamwatch-calibrate@camera1

kill -STOP "$(shows MainPID)"
expect "the watchdog restarts a hung daemon" 300 '[ "$(shows NRestarts)" = 1 ]'
expect "which is ready again" 300 "systemctl is-active $unit"

if [ ! -e /opt/seamwatch/previous ]; then
    cp -al "$(readlink /opt/seamwatch/current)" /opt/seamwatch/releases/older
    ln -s releases/older /opt/seamwatch/previous
fi
for direction in back forward; do
    expected_release=$(readlink -f /opt/seamwatch/previous)
    previous_pid=$(shows MainPID)
    /opt/seamwatch/current/install --rollback
    expect "rolling $direction switches the release" 1 \
        '[ "$(readlink -f /opt/seamwatch/current)" = $expected_release ]'
    expect "and restarts the service" 1 '[ "$(shows MainPID)" != $previous_pid ]'
    expect "which answers the PLC" 300 "plc_reads 'model is missing'"
done
expect "the hardware watchdog is armed" 1 'grep -x active /sys/class/watchdog/watchdog0/state'

echo "ALL PASSED"
