# A simulated server for a suite. Sourced.

# serve BINARY [ARGUMENT…]: exports LESSOR_URL. The server ends with the shell that called this.
serve() {
    local binary=$1 folder
    shift
    folder=$(mktemp -d)
    "$binary" serve --simulate demo --listen 127.0.0.1:0 --state-dir "$folder" "$@" 2>"$folder/log" &
    # shellcheck disable=SC2064
    trap "kill $!; wait $!; if grep -A5 panicked '$folder/log'; then exit 1; fi; rm -r '$folder'" EXIT
    until LESSOR_URL=$(grep -so 'http://[0-9.:]*' "$folder/log"); do
        kill -0 $! || { cat "$folder/log" >&2 && return 1; }
        sleep 0.1
    done
    export LESSOR_URL LESSOR_STATE_DIR=$folder
}
