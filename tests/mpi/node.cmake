# The cases of node.cpp.
include(${CMAKE_CURRENT_LIST_DIR}/../consumer/steps.cmake)
unset(ENV{FUSEL_DEVICE})

# expect(list pattern command...)
function(expect list pattern)
    run(env OCL_ICD_FILENAMES=${list} ${ARGN})
    expect_output("${pattern}")
endfunction()

set(rank ${NODE} show)
set(launcher ${NODE} load)
set(script sh -c "\"$@\" && true" script)

# A rank sees what the program sees alone.
set(alone "^cpu:gpu1:gpu2 -> gpu1 gpu2 gpu1$")
expect(cpu:gpu1:gpu2 ${alone} ${rank})
expect(cpu:gpu1:gpu2 ${alone} ${launcher} ${rank})
expect(cpu:gpu1:gpu2 ${alone} AFTER=/a:/b ${launcher} ${script} ${script} ${rank})
expect(cpu:gpu1:gpu2 ${alone} ${launcher} ${launcher} ${rank})
expect(cpu:gpu1:gpu2 ${alone} ${MPIRUN} -n 1 ${rank})
expect(cpu:/a=b/gpu "^cpu:/a=b/gpu -> /a=b/gpu " ${launcher} ${rank})

# So does any program that a Fusel program starts.
expect(cpu:gpu "^cpu:gpu\n$" ${NODE} use printenv OCL_ICD_FILENAMES)
expect(cpu:gpu "^cpu:gpu\n$" ${launcher} ${NODE} use printenv OCL_ICD_FILENAMES)

# A list that was short from the start stays so.
expect(cpu "^cpu -> cpu cpu cpu$" ${script} ${rank})
expect(cpu:gpu "^cpu2 -> cpu2 " ${launcher} env OCL_ICD_FILENAMES=cpu2 ${script} ${rank})

# A daemon hands a rank a list that came from another machine.
set(daemon env -u OCL_ICD_FILENAMES ${script} env OCL_ICD_FILENAMES=cpu)
set(refusal "/dev/nvidiactl.*OCL_ICD_FILENAMES=cpu .*HWLOC_COMPONENTS=-opencl")
expect("" ${refusal} ${daemon} ${rank})
expect("" ${refusal} ${daemon} FUSEL_DEVICE=gpu ${rank})
expect("" "-> cpu cpu cpu$" ${daemon} FUSEL_DEVICE=cpu ${rank})
expect("" "-> cpu cpu cpu$" ${daemon} NODE_HAS_NO_GPU=1 ${rank})

# Ranks share only the devices that are like the best.
expect(integrated:gpu1:cpu:gpu2 "-> gpu1 gpu2 gpu1$" ${rank})
expect(cpu:integrated "-> integrated integrated integrated$" ${rank})
expect(old:embedded:cpu "-> cpu cpu cpu$" ${rank})
expect(old:cpu "-> old old old$" FUSEL_DEVICE=gpu ${rank})
