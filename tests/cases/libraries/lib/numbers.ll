@calls = addrspace(1) global i32 0

define i32 @seven() {
  %old = atomicrmw add ptr addrspace(1) @calls, i32 1 monotonic
  ret i32 7
}

define i32 @unwanted() {
  %n = call i32 @nowhere()
  ret i32 %n
}

declare i32 @nowhere()
