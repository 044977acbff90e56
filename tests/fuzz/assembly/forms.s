	.text
f:
	.loc 1 2 3
	pushq	%rbp
	vfnmadd231pd	8(%rsp,%rax,8){1to8}, %zmm1, %zmm17
	vcvtpd2psy	(%rdi), %xmm0
	vcmpps	$4, %ymm0, %ymm1, %k1
	vextractf128	$0x1, %ymm0, 16(%r9)
.LVL1:
	leal	1(%rax,%r10,4), %r8d
	ucomiss	.LC0(%rip), %xmm0
	setne	%al
	cmovl	%ecx, %edx
	jp	.L2
	data16	leaq	x@tlsgd(%rip), %rdi
	.value	0x6666
	rex64
	call	__tls_get_addr@PLT
#APP
	nop
#NO_APP
.L2:
	rep movsq
	cltq
	idivl	-4(%rbp)
	call	_ZGVdN4vv_pow@PLT
	popq	%rbp
	jmp	printf@PLT
	.section	.rodata
