define i32 @seven() {
  ret i32 77
}
