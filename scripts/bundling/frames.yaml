# {a} and {b} are adjectives, {thing} and {other} are things, and [x|y] is a random choice.
things: [
  food, service, staff, waiter, menu, meal, pizza, coffee, portion, restaurant, place, room, hotel,
  bed, view, flight, seat, airline, trip, delivery, packaging, seller, support, price, quality,
  product, phone, battery life, screen, sound, headset, charger, laptop, app, update, software,
  design, fabric, fit, book, story, writing, album, song, game, show, team, class, teacher, doctor,
  car, day, weather, idea, experience,
]
plain:
  - "{a} {thing}."
  - The {thing} was {a}.
  - The {thing} is very {a}
  - This {thing} is so {a}!
  - What a {a} {thing}.
  - I found the {thing} {a}.
  - It is a really {a} {thing}.
  - Pretty {a}.
turned:
  - The {thing} was not {a}.
  - The {thing} isn't {a} at all.
  - Not a very {a} {thing}.
  - Not {a}.
  - The {thing} is never {a}.
  - The {thing} is far from {a}.
  - I don't think the {thing} is {a}.
  - Nothing {a} about this {thing}.
  - The {thing} could have been more {a}.
  - It's no longer {a}.
  - The {thing} is {a}, but the {other} is {b}.
  - I expected a {a} {thing}, but it was {b}.
  - Although the {other} was {b}, the {thing} was {a}.
  - The {thing} was {a} and the {other} {b}.
remarks:
  - I [would|would not|wouldn't|will never|definitely would|can't|highly] recommend this {thing}.
  - I [love|loved|hate|like|didn't like|don't love|enjoyed|did not enjoy|can't stand] the {thing}.
  - We [will|won't|will never|can't wait to|would gladly|doubt we will]
    [come back|return|go again|order again|buy it again|stay here again].
  - The {thing} [broke|died|stopped working|crashed|froze|fell apart|still works|works fine|failed]
    after [a day|two weeks|one use|three years|the update].
  - "[No|Lots of|Never had any|Nothing but|I have had no|Too many|Zero]
    [problems|complaints|issues|regrets|bugs|delays|trouble] with the {thing}."
  - The {thing} is [worth|not worth|well worth|a waste of] [the money|the price|the wait|your time].
  - We [waited|had to wait|were kept waiting|were on hold] [an hour|forever|45 minutes] for the {thing}.
  - The {thing} [exceeded|met|did not meet|fell short of|was below|went beyond] my expectations.
  - I [couldn't|could not] be [happier|more pleased|more disappointed|less impressed] with the {thing}.
  - I was [very|not|not at all|really|a bit] [happy|impressed|satisfied|disappointed|pleased|upset]
    with the {thing}.
  - "[Five stars|One star|Zero stars|10/10|Thumbs up|Thumbs down|Avoid|Stay away|Save your money|Do
    not buy|A must have|Never again|Thank you|I want a refund|I sent it back][.|!| for the {thing}.]"
  - The [food|soup|steak|chicken|salad|bread|fish|cake|pasta] was
    [cold|bland|stale|fresh|tasty|dry|delicious|soggy|greasy|undercooked|burnt|tender|flavorful|salty].
  - The [order|package|flight|food|train] [arrived|came|was]
    [late|early|on time|damaged|cancelled|quickly|lost|wrong|as described|delayed].
  - It [works|doesn't work|does not fit|fits|lasts|didn't last|charges|won't charge]
    [well|at all|perfectly|as advertised|like a charm|very long|properly].
  - "[I'm so excited for|Can't wait for|Looking forward to|So ready for|Good luck at|Have fun at|See
    you at|Join us at|Just got tickets to|Had a blast at|Dreading|So sick of|Gutted to miss|Not
    looking forward to|Stuck at] the [concert|game|party|show|wedding|festival|exam|meeting]
    [tomorrow|tonight|on Friday|this weekend|next week][!|!!|.|]"
  - "[Happy birthday|Congrats|Congratulations|Good luck|Well done|Thanks|Good morning|Shame on
    you|RIP|Get well soon|So proud of you|Welcome back|Best wishes|Shut up][|,]
    [Sam|guys|everyone|mum|my friend|team][!|!!|.|]"
  - "[omg|wow|ugh|yay|lol|meh|smh|yikes|woohoo|wtf|haha|damn|yuck] [the|this|my] {thing}
    [rocks|sucks|is awesome|is lit|is trash|is the best|is the worst|is a joke|made my day|is here]"
