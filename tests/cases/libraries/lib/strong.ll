define i32 @tunable() {
  ret i32 222
}
