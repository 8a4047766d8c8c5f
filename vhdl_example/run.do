# Compiles and loads the plain testbench, then waits at time 0.
vcom -quiet -2008 src/divider_pkg.vhd src/divider.vhd sim/divider_tb.vhd
vopt -debug,livesim +designfile divider_tb -o divider_tb_vopt
vsim -visualizer -qwavedb=+signal+memory+vhdlvariable divider_tb_vopt
set StdArithNoWarnings 1
