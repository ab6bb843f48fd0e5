; A comment after a place names what it changes, where that is not @second.
target triple = "amdgcn-amd-amdhsa"

define i32 @first(i32 %x) {
  «|%s = alloca { half, [5 x i16] }, addrspace(5)
  %t = load <3 x i8>, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 3), !tag !{!"a", i16 77}
  call void @other(i32 signext 12345) "unusual"»
  ret i32 %x
}

%pair = type { i32, «float|i32» }
@table = addrspace(1) global [2 x i32] [i32 1, i32 «2|3»] ; table
@one = addrspace(1) global i32 0, align «4|8» ; one
@two = addrspace(1) global i32 0, section "«a|b»" ; module

declare void @callee(i32) «nounwind|» ; callee
declare void @other(i32)
declare void @variadic(i32, ...)
declare void @takes(ptr)
declare void @llvm.assume(i1)
declare i32 @llvm.read_register.i32(metadata)

define «|fastcc» float @second(i32 %a, i32 %«b|named», i32 %c, float %f, ptr %p, <4 x i32> %v) #0 !tag !«0|1» {
entry:
  %slot = alloca %pair, i32 «1|2», align «4|16», addrspace(5)
  %sum = «add|sub» «|nsw» i32 %«a|c», «7|8»
  %wide = «zext|sext» i32 %sum to «i64|i48»
  %big = add i128 «1|2», «18446744073709551616|36893488147419103232»
  %long = add i64 «4294967296|8589934592», 0
  %field = getelementptr «|inbounds» «i16|i8», ptr %p, i32 %«a|c»
  %loaded = load «|volatile» i32, ptr addrspace(1) @«one|two», !range !«2|3»
  %far = load i32, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 «4|2»)
  %cast = load i32, ptr addrspacecast (ptr addrspace(1) @«one|two» to ptr)
  store atomic i32 %«a|c», ptr %p «release|seq_cst», align 4
  %old = atomicrmw «add|max» ptr %p, i32 1 monotonic
  %swap = cmpxchg «|weak» ptr %p, i32 %a, i32 %«a|c» monotonic monotonic
  %part = extractvalue { i32, i1 } %swap, «0|1»
  %whole = insertvalue [2 x i32] «poison|undef», i32 %a, «0|1»
  fence «|syncscope("singlethread")» acquire
  %lane = extractelement <4 x i32> %v, i32 «0|1»
  %lanes = insertelement <4 x i32> %v, i32 %«a|c», i32 2
  %mixed = shufflevector <4 x i32> %v, <4 x i32> %lanes, <2 x i32> <i32 0, i32 «5|6»>
  %minus = fneg «|nnan» float %f
  %firm = freeze i32 %«a|c»
  %less = fcmp «olt|ult» float %f, «1.0|2.0»
  %pick = select i1 %less, i32 %«a|c», i32 %sum
  «|tail» call void @«callee|other»(i32 «|noundef» %«a|c»)
  call void @callee(i32 range(i32 0, «9|10») %a)
  call void @takes(ptr byval(«i32|float») %p)
  call void (i32, ...) @variadic(i32 0, «i8|i16» 1)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 «8|16») ]
  %register = call i32 @llvm.read_register.i32(metadata !{!"«m0|exec_lo»"})
  call void asm sideeffect "s_nop «0|1»", ""()
  switch i32 %a, label %loop [ i32 «3|4», label %done ]
later:
  %ahead = add i32 %«next|count», 1
  br label %done
loop:
  %count = phi i32 [ «0|1», %entry ], [ %«next|count», %loop ]
  %real = phi «|nsz» float [ %f, %entry ], [ %real, %loop ]
  %next = add i32 %count, 1
  br i1 %less, label %loop, label %«later|done», !llvm.loop !4
done:
  ret float %«f|minus»
}

define void @third(i1 %again) {
  br label %one
one:
  br i1 %again, label %one, label %two, !llvm.loop !6
two:
  br i1 %again, label %two, label %done, !llvm.loop !«6|7» ; third
done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,«64|128»" }
!named = !{!«8|9»} ; module
!0 = !{!"zero"}
!1 = !{!"one"}
!2 = !{i32 0, i32 «5|6»}
!3 = !{i32 0, i32 9}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.«full|disable»"}
!6 = distinct !{!6}
!7 = distinct !{!7}
!8 = !{i32 8}
!9 = !{i32 9}
