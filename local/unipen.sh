# shellcheck shell=bash
# Sourced by the recipes that read UNIPEN.

# prepare_unipen CORPUS DATA [OPTION...]
prepare_unipen() {
  [ -n "$1" ] || die "give --corpus PATH: UNIPEN Train-R01/V07, as its tar archive or the unpacked folder.
Get it from https://doi.org/10.5281/zenodo.1195803. Its own notice allows research use only.
To try hwr with no download, run recipes/demo/run.sh."
  "$HWR_PYTHON" "${root:?}/local/prepare_unipen.py" "$@"
}
