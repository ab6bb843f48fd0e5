@pool = common addrspace(1) global [64 x i32] zeroinitializer

define void @fill_last() {
  store i32 1, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @pool, i64 63)
  ret void
}
