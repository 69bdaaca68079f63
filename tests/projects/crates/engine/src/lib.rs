mod rule {
    #[inline(never)]
    pub fn next(number: u64) -> u64 {
        if number % 2 == 0 {
            number / 2
        } else {
            3 * number + 1
        }
    }
}

pub fn steps(mut number: u64) -> u64 {
    let mut count = 0;
    while number > 1 {
        number = rule::next(number);
        count += 1;
    }
    count
}

pub fn flavour() -> &'static str {
    if cfg!(debug_assertions) {
        "checked"
    } else {
        "unchecked"
    }
}
