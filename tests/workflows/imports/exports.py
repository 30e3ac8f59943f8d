"""Small files laid out as shops and payment services export them. All the data is invented."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Export:
    text: str  # The whole file, with its own line ends and no BOM.
    encoding: str
    id_column: str
    amount_column: str
    currency_column: str | None
    lines: str  # "": a row is an order. "first": its first row has the total. "sum": add its rows.
    orders: dict[str, str]  # Each order's amount, by its id.


# What makes each kind of writer quote a cell. PHP's fputcsv also quotes one with a space in it.
_MINIMAL, _PHP, _ALWAYS, _NEVER = r'[,"\r\n]', r'[,"\s]', r"", r"(?!)"


def _table(
    headings: str, *rows: str, quote: str = _MINIMAL, sep: str = ",", end: str = "\r\n"
) -> str:
    """Write rows given as "a|b|<Heading>c", where <Heading> skips ahead. Other cells are blank."""
    names = headings.split(",")
    table = [names]
    for row in rows:
        cells: list[str] = []
        for cell in row.split("|"):
            if skip := re.match(r"<(.+?)>", cell):
                cells += [""] * (names.index(skip[1], len(cells)) - len(cells))
                cell = cell[skip.end() :]
            cells.append(cell)
        assert len(cells) <= len(names), row
        table.append(cells + [""] * (len(names) - len(cells)))

    def written(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if re.search(quote, cell) else cell

    return "".join(sep.join(map(written, cells)) + end for cells in table)


def _lines(*lines: str, end: str = "\r\n") -> str:
    return "".join(line + end for line in lines)


EXPORTS: dict[str, Export] = {}

# Rows start with "#", zips with an apostrophe; further line items leave totals and address blank.
_text = _table(
    "Name,Email,Financial Status,Paid at,Fulfillment Status,Fulfilled at,Accepts Marketing,"
    "Currency,Subtotal,Shipping,Taxes,Total,Discount Code,Discount Amount,Shipping Method,"
    "Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem compare at price,"
    "Lineitem sku,Lineitem requires shipping,Lineitem taxable,Lineitem fulfillment status,"
    "Billing Name,Billing Street,Billing Address1,Billing Address2,Billing Company,Billing City,"
    "Billing Zip,Billing Province,Billing Country,Billing Phone,Shipping Name,Shipping Street,"
    "Shipping Address1,Shipping Address2,Shipping Company,Shipping City,Shipping Zip,"
    "Shipping Province,Shipping Country,Shipping Phone,Notes,Note Attributes,Cancelled at,"
    "Payment Method,Payment Reference,Refunded Amount,Vendor,Outstanding Balance,Employee,"
    "Location,Device ID,Id,Tags,Risk Level,Source,Lineitem discount,Tax 1 Name,Tax 1 Value,"
    "Tax 2 Name,Tax 2 Value,Tax 3 Name,Tax 3 Value,Tax 4 Name,Tax 4 Value,Tax 5 Name,Tax 5 Value,"
    "Phone,Receipt Number,Duties,Billing Province Name,Shipping Province Name,Payment ID,"
    "Payment Terms Name,Next Payment Due At,Payment References",
    "#2042|customer1@example.com|paid|2025-03-04 10:15:09 -0500|unfulfilled||no|USD|12450.00|30.00"
    '|0.00|12480.00||0.00|Freight|2025-03-04 10:15:07 -0500|30|Monitor 27"|400.00||MON-27|true'
    "|false|pending|Customer 1|1 Sample St, Unit 4|1 Sample St|Unit 4||Boston|'02108|MA|US"
    "|<Notes>Use the side door,\nthen ring twice|<Refunded Amount>0.00|Shop 1|0.00"
    "|<Id>6100000002042||Low|web|0.00",
    "#2042|customer1@example.com|<Created at>2025-03-04 10:15:07 -0500|30|Cable, 2 m|15.00||CAB-2"
    "|true|false|pending|<Vendor>Shop 1|<Lineitem discount>0.00",
    "#2041|customer2@example.com|paid|2025-03-03 16:40:31 -0500|unfulfilled||yes|USD|42.50|6.00"
    "|0.00|48.50||0.00|Standard|2025-03-03 16:40:30 -0500|1|Desk lamp|42.50||LAMP-1|true|false"
    "|pending|Customer 2|2 Sample St|2 Sample St|||Denver|'80202|CO|US|<Refunded Amount>0.00"
    "|Shop 1|0.00|<Id>6100000002041||Low|web|0.00",
    end="\n",
)
_orders = {"#2042": "12480.00", "#2041": "48.50"}
EXPORTS["shopify"] = Export(_text, "utf-8", "Name", "Total", "Currency", "first", _orders)

# An order's products share one cell; the currency shows only as a sign on the formatted amount.
_text = _table(
    "Date,Order #,N. Revenue (formatted),Status,Customer,Customer type,Product(s),Items sold,"
    "Coupon(s),Net Sales,Attribution",
    '2025-03-04 10:15:07|732|$12,450.00|processing|Customer 1|new|30× Monitor 27", 30× Cable, 2 m'
    "|60||12450|Direct",
    "2025-03-03 16:40:30|731|$42.50|completed|Customer 2|returning|1× Desk lamp|1||42.5|Unknown",
    quote=_PHP,
    end="\n",
)
_orders = {"732": "12450", "731": "42.5"}
EXPORTS["woocommerce"] = Export(_text, "utf-8-sig", "Order #", "Net Sales", None, "", _orders)

# Advanced Order Export for WooCommerce repeats the whole order, total and all, on each item's row.
_order = (
    "732|Processing|2025-03-04 10:15|Use the side door,\r\nthen ring twice|Customer|1|"
    "|1 Sample St, Unit 4|Boston|MA|02108|US|customer1@example.com"
    "|<Payment Method Title>Card|0|0|12450|Freight|30|0|12480.00|0"
)
_text = _table(
    "Order Number,Order Status,Order Date,Customer Note,First Name (Billing),Last Name (Billing),"
    "Company (Billing),Address 1&2 (Billing),City (Billing),State Code (Billing),"
    "Postcode (Billing),Country Code (Billing),Email (Billing),Phone (Billing),"
    "First Name (Shipping),Last Name (Shipping),Address 1&2 (Shipping),City (Shipping),"
    "State Code (Shipping),Postcode (Shipping),Country Code (Shipping),Payment Method Title,"
    "Cart Discount Amount,Cart Discount Amount(inc. tax),Order Subtotal Amount,"
    "Shipping Method Title,Order Shipping Amount,Order Refund Amount,Order Total Amount,"
    "Order Total Tax Amount,SKU,Item #,Item Name,Quantity (- Refund),Item Cost,Coupon Code,"
    "Discount Amount,Discount Amount Tax",
    _order + '|MON-27|1|Monitor 27"|30|400',
    _order + "|CAB-2|2|Cable, 2 m|30|15",
    "731|Completed|2025-03-03 16:40||Customer|2||2 Sample St|Denver|CO|80202|US"
    "|customer2@example.com|<Payment Method Title>Card|0|0|42.5|Flat rate|6|0|48.50|0|LAMP-1|1"
    "|Desk lamp|1|42.5",
    quote=_PHP,
)
_orders = {"732": "12480.00", "731": "48.50"}
EXPORTS["woocommerce_plugin"] = Export(
    _text, "utf-8", "Order Number", "Order Total Amount", None, "first", _orders
)

# Tabs and no quoting, so a quote is plain text; item-price is for the line's whole quantity.
_paid = "2025-03-04T15:15:07+00:00|2025-03-04T15:15:07+00:00"
_buyer = f"{_paid}|customer1@example.com|Customer 1|"
_ship = "Standard|Customer 1|1 Sample St|Unit 4||Boston|MA|02108-0001|US"
_text = _table(
    "order-id,order-item-id,purchase-date,payments-date,buyer-email,buyer-name,buyer-phone-number,"
    "sku,product-name,quantity-purchased,currency,item-price,item-tax,shipping-price,shipping-tax,"
    "ship-service-level,recipient-name,ship-address-1,ship-address-2,ship-address-3,ship-city,"
    "ship-state,ship-postal-code,ship-country,ship-phone-number,delivery-start-date,"
    "delivery-end-date,delivery-time-zone,delivery-Instructions",
    f'112-5550001-0000417|04000000000171|{_buyer}|MON-27|"Studio" monitor 27"|30|USD|12000.00'
    f"|0.00|30.00|0.00|{_ship}",
    f"112-5550001-0000417|04000000000172|{_buyer}|CAB-2|Cable, 2 m|30|USD|450.00|0.00|0.00|0.00"
    f"|{_ship}",
    f'113-5550002-0000923|04000000000231|{_paid}|customer2@example.com|Customer 2||LAMP-1|Lamp 18"'
    "|1|USD|42.50|0.00|6.00|0.00|Standard|Customer 2|2 Sample St|||Denver|CO|80202|US",
    quote=_NEVER,
    sep="\t",
)
_orders = {"112-5550001-0000417": "12450.00", "113-5550002-0000923": "42.50"}
EXPORTS["amazon_orders"] = Export(
    _text, "utf-8", "order-id", "item-price", "currency", "sum", _orders
)

# Seven one-cell notes come first and alone name the currency; thousands have commas; zero is "0".
_order = "Mar 4, 2025 7:15:07 AM PST|20000000031|Order|112-5550001-0000417"
_ship = "amazon.com|Standard Orders|Seller|BOSTON|MA|02108-0001|"
_text = _lines(
    '"Covers marketplace sales, fulfilment services, and other account activity"',
    '"Figures are in USD, except where marked"',
    '"Terms:"',
    '"Tax: What buyers paid in tax on goods, delivery, and wrapping."',
    '"Selling fees: What the marketplace keeps from a sale."',
    '"Other transaction fees: Charges for delivery, handling, and the like."',
    '"Other: Sums that belong to no order. The ""type"" and ""description"" cells say which."',
) + _table(
    "date/time,settlement id,type,order id,sku,description,quantity,marketplace,account type,"
    "fulfillment,order city,order state,order postal,tax collection model,product sales,"
    "product sales tax,shipping credits,shipping credits tax,gift wrap credits,"
    "giftwrap credits tax,Regulatory Fee,Tax On Regulatory Fee,promotional rebates,"
    "promotional rebates tax,marketplace withheld tax,selling fees,fba fees,"
    "other transaction fees,other,total",
    f'{_order}|MON-27|Monitor 27"|30|{_ship}|12,000.00{"|0" * 10}|-1,800.00|0|0|0|10,200.00',
    f"{_order}|CAB-2|Cable, 2 m|30|{_ship}|450.00{'|0' * 10}|-67.50|0|0|0|382.50",
    "Mar 5, 2025 1:40:30 PM PST|20000000031|Order|113-5550002-0000923|LAMP-1|Desk lamp|1|amazon.com"
    f"|Standard Orders|Seller|DENVER|CO|80202||42.50{'|0' * 10}|-6.38|0|0|0|36.12",
    quote=_ALWAYS,
)
EXPORTS["amazon_transactions"] = Export(
    _text, "utf-8-sig", "order id", "product sales", None, "sum", dict(_orders)
)

# Currencies are in lower case, and amounts in whole units rather than the API's cents.
_text = _table(
    "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,"
    "Converted Amount Refunded,Converted Currency,Decline Reason,Description,Fee,"
    "Refunded date (UTC),Statement Descriptor,Status,Seller Message,Taxes On Fee,Card ID,"
    "Customer ID,Customer Description,Customer Email,Invoice ID,Transfer",
    "ch_3Sample00000000000000001|2025-03-04 15:15:07|12480.00|0.00|usd|true|12480.00|0.00|usd|"
    '|Monitor 27", with cables|362.22||SHOP 1|Paid||0.00||cus_Sample00000001|Customer 1'
    "|customer1@example.com",
    "ch_3Sample00000000000000002|2025-03-03 21:40:30|48.50|0.00|eur|true|50.93|0.00|usd||Desk lamp"
    "|2.54||SHOP 1|Paid||0.00||cus_Sample00000002|Customer 2|customer2@example.com",
    end="\n",
)
_orders = {"ch_3Sample00000000000000001": "12480.00", "ch_3Sample00000000000000002": "48.50"}
EXPORTS["stripe"] = Export(_text, "utf-8", "id", "Amount", "Currency", "", _orders)

# Every cell is quoted, the first just after the BOM; thousands have commas; "Name" is the payer.
_text = _table(
    "Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,From Email Address,"
    "To Email Address,Transaction ID,Shipping Address,Address Status,Item Title,Item ID,"
    "Shipping and Handling Amount,Insurance Amount,Sales Tax,Option 1 Name,Option 1 Value,"
    "Option 2 Name,Option 2 Value,Reference Txn ID,Invoice Number,Custom Number,Quantity,"
    "Receipt ID,Balance,Address Line 1,Address Line 2/District/Neighborhood,Town/City,"
    "State/Province/Region/County/Territory/Prefecture/Republic,Zip/Postal Code,Country,"
    "Contact Phone Number,Subject,Note,Country Code,Balance Impact",
    "03/04/2025|07:15:07|PST|Customer 1|Express Checkout Payment|Completed|USD|12,480.00|-436.04"
    "|12,043.96|customer1@example.com|shop@example.com|0SA00000MP0000417"
    '|Customer 1, 1 Sample St, Unit 4, Boston, MA, 02108, United States|Confirmed|Monitor 27"'
    "|MON-27|30.00||0.00|<Quantity>30||12,043.96|1 Sample St|Unit 4|Boston|MA|02108|United States"
    "|<Note>Use the side door,\nthen ring twice|US|Credit",
    "03/05/2025|13:40:30|PST|Customer 2|Website Payment|Completed|USD|48.50|-2.18|46.32"
    "|customer2@example.com|shop@example.com|7SA00000MP0000923||Non-Confirmed|Desk lamp|LAMP-1"
    "|6.00||0.00|<Quantity>1||12,090.28|<Balance Impact>Credit",
    quote=_ALWAYS,
)
_orders = {"0SA00000MP0000417": "12480.00", "7SA00000MP0000923": "48.50"}
EXPORTS["paypal"] = Export(_text, "utf-8-sig", "Transaction ID", "Gross", "Currency", "", _orders)

# GBK, with "#" lines before and after; ids, some blank cells and even one amount end in a tab.
_rest = "0.00,0.00,0.00,0.00,0.00,,0.00\t,0.00,\t"
_text = _lines(
    "#支付宝业务明细查询",
    "#账号：[20880000000000010156]",
    "#起始日期：[2025年03月04日 00:00:00]   终止日期：[2025年03月05日 00:00:00]",
    f"#{'-' * 41}业务明细列表{'-' * 40}",
    "支付宝交易号,商户订单号,业务类型,商品名称,创建时间,完成时间,门店编号,门店名称,操作员,终端号,"
    "对方账户,订单金额（元）,商家实收（元）,支付宝红包（元）,集分宝（元）,支付宝优惠（元）,"
    "商家优惠（元）,券核销金额（元）,券名称,商家红包消费金额（元）,卡消费金额（元）,"
    "退款批次号/请求号,服务费（元）,分润（元）,备注",
    '2025030422001400000000000417\t,000417\t,交易\t,27"显示器，含线缆,2025-03-04 10:15:07,'
    f"2025-03-04 10:15:19,\t,\t,\t,\t,客户1(cu***@example.com)\t,12480.00,12480.00,{_rest},"
    "-74.88,0.00,",
    "2025030422001400000000000923\t,000923\t,交易\t,台灯,2025-03-04 16:40:30,2025-03-04 16:40:41,"
    f"\t,\t,\t,\t,客户2(cu***@example.com)\t,48.50,48.50,{_rest},-0.29,0.00,",
    f"#{'-' * 41}业务明细列表结束{'-' * 36}",
    "#交易合计：2笔，商家实收共12528.50元，商家优惠共0.00元",
    "#退款合计：0笔，商家实收退款共0.00元，商家优惠退款共0.00元",
    "#导出时间：[2025年03月05日 08:02:11]",
    end="\n",
)
_orders = {"000417": "12480.00", "000923": "48.50"}
EXPORTS["alipay_merchant"] = Export(_text, "gbk", "商户订单号", "订单金额（元）", None, "", _orders)

# GBK, padded with spaces, each row ending in a comma; unmarked notes before and totals after.
_text = _lines(
    "支付宝交易记录明细查询",
    "账号:[shop@example.com]",
    "起始日期:[2025-03-01 00:00:00]    终止日期:[2025-03-05 00:00:00]",
    f"{'-' * 33}交易记录明细列表{'-' * 36}",
    f"{'交易号':21},{'商家订单号':20},{'交易创建时间':20},{'付款时间':20},{'最近修改时间':20},"
    f"{'交易来源地':10},{'类型':16},{'交易对方':16},{'商品名称':20},金额（元）   ,收/支     ,"
    f"交易状态    ,服务费（元）   ,成功退款（元）  ,{'备注':20},资金状态     ,",
    f"2025030422001400000000000417\t,000417\t,{'2025-03-04 10:15:07 ,' * 3}支付宝网站     ,"
    f'{"即时到账交易":16},{"客户1":16},27"显示器，含线缆        ,12480.00,收入      ,交易成功    ,'
    f"0.00     ,0.00     ,{'':20},已收入      ,",
    f"2025030322001400000000000923\t,{'':20}\t,{'2025-03-03 16:40:30 ,' * 3}支付宝网站     ,"
    f"{'即时到账交易':16},{'客户2':16},{'台灯':20},48.50   ,收入      ,交易成功    ,"
    f"0.00     ,0.00     ,{'':20},已收入      ,",
    "-" * 84,
    "共2笔记录",
    "已收入:2笔,12528.50元",
    "待收入:0笔,0.00元",
    "已支出:0笔,0.00元",
    "待支出:0笔,0.00元",
    "导出时间:[2025-03-05 08:02:11]    用户:店铺1",
)
_orders = {"2025030422001400000000000417": "12480.00", "2025030322001400000000000923": "48.50"}
EXPORTS["alipay_personal"] = Export(_text, "gbk", "交易号", "金额（元）", None, "", _orders)

# Every value, even a blank, follows a backtick; a summary with its own headings follows the rows.
_shop = "wx00000000000000a1,1900000417,0,"
_rows = (
    f"2025-03-04 10:15:07,{_shop},4200000001202503040000000417,000417,oSample01,NATIVE,SUCCESS,"
    'OTHERS,CNY,12480.00,0.00,0,0,0.00,0.00,,,27"显示器，含线缆,,74.88000,0.60%,12480.00,0.00,',
    f"2025-03-04 16:40:30,{_shop},4200000001202503040000000923,000923,oSample02,JSAPI,SUCCESS,"
    "OTHERS,CNY,48.50,0.00,0,0,0.00,0.00,,,台灯,,0.29000,0.60%,48.50,0.00,",
)
_text = _lines(
    "交易时间,公众账号ID,商户号,特约商户号,设备号,微信订单号,商户订单号,用户标识,交易类型,交易状态,"
    "付款银行,货币种类,应结订单金额,代金券金额,微信退款单号,商户退款单号,退款金额,充值券退款金额,"
    "退款类型,退款状态,商品名称,商户数据包,手续费,费率,订单金额,申请退款金额,费率备注",
    *("`" + row.replace(",", ",`") for row in _rows),
    "总交易单数,应结订单总金额,退款总金额,充值券退款总金额,手续费总金额,订单总金额,申请退款总金额",
    "`2,`12528.50,`0.00,`0.00,`75.17000,`12528.50,`0.00",
)
_orders = {"000417": "12480.00", "000923": "48.50"}
EXPORTS["wechat_merchant"] = Export(
    _text, "utf-8-sig", "商户订单号", "订单金额", "货币种类", "", _orders
)

# Sixteen notes padded with commas; "¥" on amounts, a tab after ids, "/" for blank, stray quotes.
_text = _lines(
    "微信支付账单明细",
    "微信昵称：[店铺1]",
    "起始时间：[2025-03-01 00:00:00] 终止时间：[2025-03-04 23:59:59]",
    "导出类型：[全部]",
    "导出时间：[2025-03-05 08:02:11]",
    "",
    "共2笔记录",
    "收入：2笔 12528.50元",
    "支出：0笔 0.00元",
    "中性交易：0笔 0.00元",
    "注：",
    "1. 自己账户之间的转入/转出不算收支",
    "2. 删掉的记录不会列出",
    "3. 这是一份虚构的样例",
    "",
    f"{'-' * 22}微信支付账单明细列表{'-' * 20}",
    end="," * 10 + "\r\n",
) + _lines(
    "交易时间,交易类型,交易对方,商品,收/支,金额(元),支付方式,当前状态,交易单号,商户单号,备注",
    '2025-03-04 10:15:07,二维码收款,客户1,"显示器, 线缆",收入,¥12480.00,/,已收钱,'
    '4200000001202503040000000417\t,000417\t,"/"',
    '2025-03-03 16:40:30,转账,客户"2","/",收入,¥48.50,/,已存入零钱,'
    '4200000001202503030000000923\t,/\t,"/"',
)
_orders = {"4200000001202503040000000417": "12480.00", "4200000001202503030000000923": "48.50"}
EXPORTS["wechat_personal"] = Export(_text, "utf-8-sig", "交易单号", "金额(元)", None, "", _orders)
