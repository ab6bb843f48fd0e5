define i32 @seven(
