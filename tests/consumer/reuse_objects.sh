# A compiler launcher: reuse_objects.sh FOLDER COMMAND...
#
# The stages of the library share their flags, so compiling one shows that a subproject's will do. The rest are
# only preprocessed, which finds a file that is missing, and their objects come from FOLDER.
folder=$1
shift
for argument; do
    [ "${previous:-}" = -o ] && object=$argument
    previous=$argument
done
built=$folder/${object#*/fusel.dir/}

case $built in
*/unity_calls_*) ;;
*) [ -f "$built" ] && { "$@" -E && cp "$built" "$object"; exit; } ;;
esac
exec "$@"
