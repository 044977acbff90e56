	leal	1(%rax,%rbp)
