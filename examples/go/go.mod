module pmutrace/example

go 1.19
