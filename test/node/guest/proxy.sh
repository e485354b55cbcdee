# shellcheck shell=dash
# Answers one HTTP CONNECT from the API server, which has no route to Services, pods or the kubelet.
read -r _ target _
while read -r header && [ ${#header} -gt 1 ]; do :; done
printf 'HTTP/1.1 200 OK\r\n\r\n'
exec nc "${target%:*}" "${target#*:}"
